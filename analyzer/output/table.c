// SPDX-License-Identifier: GPL-2.0-only
#include "output/table.h"

#include "base/text.h"

#define BOLD "\033[1m"
#define PLAIN "\033[0m"
#define GUTTER 2

struct shown {
	const struct column *column;
	int width;
};

/* With no row, the titles. */
static char *line_text(const GArray *shown, const void *row)
{
	GString *line = g_string_new(NULL);

	for (unsigned int i = 0; i < shown->len; i++) {
		const struct shown *s = &g_array_index(shown, struct shown, i);
		g_autofree char *text =
			row ? cell_display_text(s->column, row) : g_strdup(s->column->title);
		int padding = s->width - text_width(text),
		    before = s->column->unit == UNIT_TEXT ? 0 : padding;

		g_string_append_printf(line, "%*s%s%*s", before, "", text,
				       padding - before + GUTTER, "");
	}
	return g_strchomp(g_string_free(line, false));
}

void table_write(FILE *out, const GArray *rows, const struct column *columns)
{
	g_autoptr(GArray) shown = g_array_new(false, false, sizeof(struct shown));
	g_autofree char *titles = NULL;

	if (!rows->len) {
		fputs("Nothing matches.\n", out);
		return;
	}
	for (const struct column *c = columns; c->key; c++) {
		struct shown s = { c, c->title ? text_width(c->title) : 0 };

		if (!c->title || !column_has_values(c, rows))
			continue;
		for (unsigned int i = 0; i < rows->len; i++) {
			g_autofree char *text = cell_display_text(c, row_at(rows, i));

			s.width = MAX(s.width, text_width(text));
		}
		g_array_append_val(shown, s);
	}
	titles = line_text(shown, NULL);
	heading_write(out, "%s", titles);
	for (unsigned int i = 0; i < rows->len; i++) {
		g_autofree char *line = line_text(shown, row_at(rows, i));

		fprintf(out, "%s\n", line);
	}
}

void heading_write(FILE *out, const char *format, ...)
{
	bool color = text_wants_color(out);
	g_autofree char *text = NULL;
	va_list args;

	va_start(args, format);
	text = g_strdup_vprintf(format, args);
	va_end(args);
	fprintf(out, "%s%s%s\n", color ? BOLD : "", text, color ? PLAIN : "");
}
