/* SPDX-License-Identifier: GPL-2.0-only */
/* Comma-separated values, safe to open in a spreadsheet. */
#ifndef LTTNG_KVM_OUTPUT_CSV_H
#define LTTNG_KVM_OUTPUT_CSV_H

#include "output/document.h"

void csv_write(FILE *out, const struct document *document);

#endif
