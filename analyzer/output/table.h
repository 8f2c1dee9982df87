/* SPDX-License-Identifier: GPL-2.0-only */
/* Aligned text for a terminal. */
#ifndef LTTNG_KVM_OUTPUT_TABLE_H
#define LTTNG_KVM_OUTPUT_TABLE_H

#include <stdio.h>

#include "output/column.h"

/* Leaves out the columns that have no title, or no known value. */
void table_write(FILE *out, const GArray *rows, const struct column *columns);
/* One line, bold on a terminal. */
void heading_write(FILE *out, const char *format, ...) G_GNUC_PRINTF(2, 3);

#endif
