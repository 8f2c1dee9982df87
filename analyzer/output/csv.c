// SPDX-License-Identifier: GPL-2.0-only
#include <inttypes.h>

#include "output/output.h"

static void write_cell(FILE *out, json_object *value)
{
	const char *text = value ? json_object_get_string(value) : "";
	bool is_text = json_object_is_type(value, json_type_string);
	/* A spreadsheet would run it as a formula. */
	bool is_formula =
		is_text && text[strspn(text, " ")] && strchr("=+-@", text[strspn(text, " ")]);

	if (!is_formula && !strpbrk(text, "\",;")) {
		fputs(text, out);
		return;
	}
	fputs(is_formula ? "\"'" : "\"", out);
	for (; *text; text++) {
		if (*text == '"')
			fputc('"', out);
		fputc(*text, out);
	}
	fputc('"', out);
}

void output_csv(FILE *out, json_object *document, const struct column *columns)
{
	json_object *rows = document_rows(document),
		    *lost = json_object_object_get(document, "lost");
	g_autoptr(GPtrArray) keys = g_ptr_array_new();
	size_t count = json_object_array_length(rows);

	for (const struct column *c = columns; c->key; c++) {
		/* A key that is null throughout stays, so that the columns don't depend on the
		 * data. */
		if (!count ||
		    json_object_object_get_ex(json_object_array_get_idx(rows, 0), c->key, NULL) ||
		    rows_have(rows, c->key)) {
			g_ptr_array_add(keys, (void *)c->key);
			fprintf(out, "%s,", c->key);
		}
	}
	fputs("lost_events,lost_packets\n", out);
	for (size_t i = 0; i < count; i++) {
		for (unsigned int k = 0; k < keys->len; k++) {
			write_cell(out, json_object_object_get(json_object_array_get_idx(rows, i),
							       keys->pdata[k]));
			fputc(',', out);
		}
		fprintf(out, "%" PRIu64 ",%" PRIu64 "\n", get_uint(lost, "events"),
			get_uint(lost, "packets"));
	}
}
