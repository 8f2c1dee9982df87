/* SPDX-License-Identifier: GPL-2.0-only */
/* What a recording tells its user, all on standard error: standard output is COMMAND's. */
#ifndef LTTNG_KVM_HOST_STATUS_H
#define LTTNG_KVM_HOST_STATUS_H

#include <glib.h>
#include <stdint.h>

struct size_text {
	char text[32];
};

/* Use as size_text(bytes).text, within one expression: "1.5 MiB". */
struct size_text size_text(uint64_t bytes);

/* One line of safe text. */
void say(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* A line that the next one replaces, on a terminal only. */
void status_show(const char *text);
void status_clear(void);

#endif
