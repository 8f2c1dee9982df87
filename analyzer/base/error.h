/* SPDX-License-Identifier: GPL-2.0-only */
/* Errors travel as GError; only commands print them. */
#ifndef LTTNG_KVM_BASE_ERROR_H
#define LTTNG_KVM_BASE_ERROR_H

#include <glib.h>
#include <stdbool.h>

#define EXIT_USAGE 2

void error_put(GError **err, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Sets *err and is false, for `return error_set(err, ...)`. */
#define error_set(err, ...) (error_put(err, __VA_ARGS__), false)

/* These write one line of safe text to standard error. */
void warning(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* Returns EXIT_FAILURE. */
int fail(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* Prints and frees err. Returns EXIT_FAILURE. */
int fail_with(GError *err);

#endif
