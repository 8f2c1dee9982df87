/* SPDX-License-Identifier: GPL-2.0-only */
/* A guest's ftrace text, taken with the x86-tsc clock. */
#ifndef LTTNG_KVM_MODEL_CLOCKS_FTRACE_H
#define LTTNG_KVM_MODEL_CLOCKS_FTRACE_H

#include <stdint.h>

#include "base/error.h"

/* Its text is safe text. */
struct ftrace_event {
	uint64_t tsc;
	unsigned int cpu;
	const char *task, *name, *details;
};

/* Returns struct ftrace_event in the file's order, at least one. Their text goes in `strings`. */
GArray *ftrace_read(const char *path, GStringChunk *strings, GError **err);

#endif
