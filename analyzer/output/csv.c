// SPDX-License-Identifier: GPL-2.0-only
#include "output/csv.h"

#include <string.h>

static void write_cell(FILE *out, const struct column *column, const void *row)
{
	g_autofree char *text = cell_plain_text(column, row);
	char first = text[strspn(text, " ")];
	/* A spreadsheet would run such text as a formula, unless an apostrophe comes first. */
	bool is_formula = cell_get(column, row).kind == CELL_TEXT && first && strchr("=+-@", first);

	if (!is_formula && !strpbrk(text, "\",;")) {
		fputs(text, out);
		return;
	}
	fputs(is_formula ? "\"'" : "\"", out);
	for (const char *c = text; *c; c++) {
		if (*c == '"')
			fputc('"', out);
		fputc(*c, out);
	}
	fputc('"', out);
}

/* A column whose values are all unknown stays, so that the heading doesn't depend on them. */
static bool is_written(const struct column *column, const GArray *rows)
{
	return column->shape != SHAPE_NESTED &&
	       (!rows->len || cell_get(column, row_at(rows, 0)).kind != CELL_ABSENT ||
		column_has_values(column, rows));
}

/* With no row, the heading. The columns from `first` to before `last` are `data`'s. */
static void write_line(FILE *out, const GPtrArray *columns, unsigned int first, unsigned int last,
		       const void *row, const void *data)
{
	for (unsigned int i = 0; i < columns->len; i++) {
		const struct column *column = columns->pdata[i];

		if (i)
			fputc(',', out);
		if (row)
			write_cell(out, column, i >= first && i < last ? data : row);
		else
			fputs(column->key, out);
	}
	fputc('\n', out);
}

static void add_columns(GPtrArray *columns, const struct document *document, bool appended)
{
	for (const struct column *column = document->columns; column->key; column++)
		if (column->appended == appended && is_written(column, document->rows))
			g_ptr_array_add(columns, (void *)column);
}

void csv_write(FILE *out, const struct document *document)
{
	g_autoptr(GPtrArray) columns = g_ptr_array_new();
	unsigned int first, last;

	add_columns(columns, document, false);
	first = columns->len;
	for (const struct column *column = document->repeated; column && column->key; column++)
		g_ptr_array_add(columns, (void *)column);
	last = columns->len;
	add_columns(columns, document, true);
	write_line(out, columns, first, last, NULL, NULL);
	for (unsigned int i = 0; i < document->rows->len; i++)
		write_line(out, columns, first, last, row_at(document->rows, i), document->data);
}
