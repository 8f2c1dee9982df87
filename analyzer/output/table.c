// SPDX-License-Identifier: GPL-2.0-only
/* Aligned text for a terminal. */
#include "base/text.h"
#include "base/times.h"
#include "output/output.h"

#define BOLD "\033[1m"
#define PLAIN "\033[0m"
#define GUTTER 2

static char *cell_text(json_object *row, const struct column *column)
{
	json_object *value = json_object_object_get(row, column->key);

	if (!value)
		return g_strdup("-");
	switch (column->type) {
	case COLUMN_DURATION:
		return g_strdup(duration_text(json_object_get_uint64(value)).text);
	case COLUMN_TIME:
		return g_strdup(time_text(json_object_get_int64(value)).text);
	case COLUMN_PERCENT:
		return g_strdup_printf("%.1f%%", json_object_get_double(value));
	case COLUMN_CHANGE:
		return g_strdup_printf("%+.1f%%", json_object_get_double(value));
	case COLUMN_RATE:
		return g_strdup_printf("%.1f", json_object_get_double(value));
	default:
		return g_strdup(json_object_get_string(value));
	}
}

struct shown {
	const struct column *column;
	int width;
};

/* With no row, the titles. */
static char *line_text(const GArray *shown, json_object *row)
{
	GString *line = g_string_new(NULL);

	for (unsigned int i = 0; i < shown->len; i++) {
		const struct shown *s = &g_array_index(shown, struct shown, i);
		g_autofree char *text =
			row ? cell_text(row, s->column) : g_strdup(s->column->title);
		int padding = s->width - text_width(text),
		    before = s->column->type == COLUMN_TEXT ? 0 : padding;

		g_string_append_printf(line, "%*s%s%*s", before, "", text,
				       padding - before + GUTTER, "");
	}
	return g_strchomp(g_string_free(line, false));
}

void output_table(FILE *out, json_object *rows, const struct column *columns)
{
	g_autoptr(GArray) shown = g_array_new(false, false, sizeof(struct shown));
	size_t count = json_object_array_length(rows);
	g_autofree char *titles = NULL;

	if (!count) {
		fputs("Nothing matches.\n", out);
		return;
	}
	for (const struct column *c = columns; c->key; c++) {
		struct shown s = { c, c->title ? text_width(c->title) : 0 };

		if (!c->title || !rows_have(rows, c->key))
			continue;
		for (size_t i = 0; i < count; i++) {
			g_autofree char *text = cell_text(json_object_array_get_idx(rows, i), c);

			s.width = MAX(s.width, text_width(text));
		}
		g_array_append_val(shown, s);
	}
	titles = line_text(shown, NULL);
	output_heading(out, "%s", titles);
	for (size_t i = 0; i < count; i++) {
		g_autofree char *line = line_text(shown, json_object_array_get_idx(rows, i));

		fprintf(out, "%s\n", line);
	}
}

void output_heading(FILE *out, const char *format, ...)
{
	bool color = text_wants_color(out);
	g_autofree char *text = NULL;
	va_list args;

	va_start(args, format);
	text = g_strdup_vprintf(format, args);
	va_end(args);
	fprintf(out, "%s%s%s\n", color ? BOLD : "", text, color ? PLAIN : "");
}
