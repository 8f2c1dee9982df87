// SPDX-License-Identifier: GPL-2.0-only
/* The table of output formats. */
#include "output/document.h"

#include "output/csv.h"
#include "output/json.h"
#include "output/table.h"

static void write_text(FILE *out, const struct document *document)
{
	if (document->write_text)
		document->write_text(out, document->data);
	else
		table_write(out, document->rows, document->columns);
}

static void write_json(FILE *out, const struct document *document)
{
	json_write_document(out, document->data, document->members);
}

const char *const format_names[NR_FORMATS + 1] = {
	[FORMAT_TEXT] = "text",
	[FORMAT_JSON] = "json",
	[FORMAT_CSV] = "csv",
};

static void (*const writers[NR_FORMATS])(FILE *out, const struct document *document) = {
	[FORMAT_TEXT] = write_text,
	[FORMAT_JSON] = write_json,
	[FORMAT_CSV] = csv_write,
};

void document_write(FILE *out, const struct document *document, enum format format)
{
	writers[format](out, document);
}
