/* SPDX-License-Identifier: GPL-2.0-only */
/* Output files that never replace anything, and don't stay behind half written. */
#ifndef LTTNG_KVM_BASE_OUTFILE_H
#define LTTNG_KVM_BASE_OUTFILE_H

#include <stdio.h>

#include "base/error.h"

/* Fails if the path exists. "-" is standard output. */
FILE *outfile_create(const char *path, GError **err);
/* Closes the file. If any write failed, removes it. */
bool outfile_finish(FILE *file, const char *path, GError **err);
/* Closes and removes the file. */
void outfile_abandon(FILE *file, const char *path);

#endif
