/* SPDX-License-Identifier: GPL-2.0-only */
/* A struct with its description: all that a format needs to write it. */
#ifndef LTTNG_KVM_OUTPUT_DOCUMENT_H
#define LTTNG_KVM_OUTPUT_DOCUMENT_H

#include <stdio.h>

#include "output/column.h"

struct document {
	const void *data;
	/* For formats that nest: the members of `data`. */
	const struct column *members;
	/* For flat formats: its main rows, and members of `data` to repeat at the end of each. */
	const GArray *rows;
	const struct column *columns, *repeated;
	/* For people. If NULL, the rows are shown as one table. */
	void (*write_text)(FILE *out, const void *data);
};

enum format {
	FORMAT_TEXT,
	FORMAT_JSON,
	FORMAT_CSV,
	NR_FORMATS,
};

/* Ends with NULL. */
extern const char *const format_names[NR_FORMATS + 1];

void document_write(FILE *out, const struct document *document, enum format format);

#endif
