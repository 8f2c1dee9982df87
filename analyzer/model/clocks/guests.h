/* SPDX-License-Identifier: GPL-2.0-only */
/* The events of --guest PID:FILE, on the host's timeline. */
#ifndef LTTNG_KVM_MODEL_CLOCKS_GUESTS_H
#define LTTNG_KVM_MODEL_CLOCKS_GUESTS_H

#include "trace/trace.h"
#include "model/clocks/ftrace.h"

struct guest_event {
	int64_t time;
	int32_t pid, tid;
	uint32_t vcpu;
	struct ftrace_event line;
};

struct guests {
	GArray *events; /* struct guest_event, in order of time */
	GStringChunk *strings;
};

/* Splits PID:FILE. */
bool guest_spec_parse(const char *spec, int32_t *pid, const char **path, GError **err);
/* Reads the trace. Warns of events that it leaves out, and fails if that is all of a file's. */
struct guests *guests_load(struct trace *trace, GPtrArray *specs, GError **err);
void guests_destroy(struct guests *guests);

#endif
