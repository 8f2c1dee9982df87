/* SPDX-License-Identifier: GPL-2.0-only */
/* Aligned text for a terminal. */
#ifndef LTTNG_KVM_OUTPUT_TABLE_H
#define LTTNG_KVM_OUTPUT_TABLE_H

#include <stdio.h>

#include "output/column.h"

/* Leaves out the columns that have no title, or no known value. */
void table_write(FILE *out, const GArray *rows, const struct column *columns);

struct table_layout {
	int width; /* no line is wider */
	const char *needed; /* the key of a column that is not spare this time; may be NULL */
	/* May be NULL. Returns new text, which heads each run of rows that share it. */
	char *(*group_of)(const void *row);
};

/*
 * If the table is too wide, its spare columns go, one by one. Columns that still don't fit make
 * a second table, which repeats the first column. Text wider than half the table is cut.
 */
void table_write_within(FILE *out, const GArray *rows, const struct column *columns,
			const struct table_layout *layout);
/* One line, bold on a terminal. */
void heading_write(FILE *out, const char *format, ...) G_GNUC_PRINTF(2, 3);

#endif
