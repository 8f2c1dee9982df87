// SPDX-License-Identifier: GPL-2.0-only
#include "output/table.h"

#include "base/text.h"

#define BOLD "\033[1m"
#define PLAIN "\033[0m"
#define GUTTER 2
#define INDENT 2
#define ELLIPSIS "..."

struct shown {
	const struct column *column;
	int width;
};

#define shown_at(shown, index) (&g_array_index(shown, struct shown, index))

static char *cut_to(char *text, int width)
{
	char *end = text + strlen(text);

	if (text_width(text) <= width)
		return text;
	while (end > text && text_width(text) > width - (int)strlen(ELLIPSIS))
		*(end = g_utf8_prev_char(end)) = '\0';
	end = g_strconcat(text, ELLIPSIS, NULL);
	g_free(text);
	return end;
}

/* With no row, the titles. */
static char *line_text(const GArray *shown, const void *row, int indent)
{
	GString *line = g_string_new(NULL);

	g_string_printf(line, "%*s", indent, "");
	for (unsigned int i = 0; i < shown->len; i++) {
		const struct shown *s = shown_at(shown, i);
		g_autofree char *text =
			cut_to(row ? cell_display_text(s->column, row) : g_strdup(s->column->title),
			       s->width);
		int padding = s->width - text_width(text),
		    before = s->column->unit == UNIT_TEXT ? 0 : padding;

		g_string_append_printf(line, "%*s%s%*s", before, "", text,
				       padding - before + GUTTER, "");
	}
	return g_strchomp(g_string_free(line, false));
}

static GArray *measure(const GArray *rows, const struct column *columns, int max_width)
{
	GArray *shown = g_array_new(false, false, sizeof(struct shown));

	for (const struct column *c = columns; c->key; c++) {
		struct shown s = { c, c->title ? text_width(c->title) : 0 };

		if (!c->title || !column_has_values(c, rows))
			continue;
		for (unsigned int i = 0; i < rows->len; i++) {
			g_autofree char *text = cell_display_text(c, row_at(rows, i));

			s.width = MIN(MAX(s.width, text_width(text)), max_width);
		}
		g_array_append_val(shown, s);
	}
	return shown;
}

static int width_of(const GArray *shown)
{
	int width = -GUTTER;

	for (unsigned int i = 0; i < shown->len; i++)
		width += shown_at(shown, i)->width + GUTTER;
	return width;
}

static void write_lines(FILE *out, const GArray *rows, const GArray *shown,
			const struct table_layout *layout)
{
	int indent = layout->group_of ? INDENT : 0;
	g_autofree char *titles = line_text(shown, NULL, indent), *group = NULL;

	heading_write(out, "%s", titles);
	for (unsigned int i = 0; i < rows->len; i++) {
		const void *row = row_at(rows, i);
		g_autofree char *line = line_text(shown, row, indent), *previous = group;

		group = layout->group_of ? cut_to(layout->group_of(row), layout->width) : NULL;
		if (g_strcmp0(group, previous) != 0)
			fprintf(out, "%s\n", group);
		fprintf(out, "%s\n", line);
	}
}

static bool drop_spare(GArray *shown, const char *needed)
{
	unsigned int sparest = 0;
	int most = 0;

	for (unsigned int i = 0; i < shown->len; i++) {
		const struct column *column = shown_at(shown, i)->column;

		if (column->spare > most && g_strcmp0(column->key, needed) != 0) {
			most = column->spare;
			sparest = i;
		}
	}
	if (most)
		g_array_remove_index(shown, sparest);
	return most;
}

void table_write_within(FILE *out, const GArray *rows, const struct column *columns,
			const struct table_layout *layout)
{
	int width = layout->width - (layout->group_of ? INDENT : 0);
	g_autoptr(GArray) left = measure(rows, columns, (width - GUTTER) / 2);

	if (!rows->len) {
		fputs("Nothing matches.\n", out);
		return;
	}
	while (width_of(left) > width && drop_spare(left, layout->needed))
		;
	for (;;) {
		g_autoptr(GArray) shown = g_array_copy(left);

		while (width_of(shown) > width)
			g_array_set_size(shown, shown->len - 1);
		write_lines(out, rows, shown, layout);
		if (shown->len == left->len)
			return;
		g_array_remove_range(left, 1, shown->len - 1);
		fputc('\n', out);
	}
}

void table_write(FILE *out, const GArray *rows, const struct column *columns)
{
	table_write_within(out, rows, columns, &(struct table_layout){ .width = G_MAXINT });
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
