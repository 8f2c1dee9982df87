/* SPDX-License-Identifier: GPL-2.0-only */
/* The events of --guest VM:FILE, on the host's timeline. */
#ifndef LTTNG_KVM_MODEL_CLOCKS_GUESTS_H
#define LTTNG_KVM_MODEL_CLOCKS_GUESTS_H

#include "model/clocks/ftrace.h"
#include "model/filter.h"

struct guest_event {
	int64_t time;
	int32_t pid, tid;
	uint32_t vcpu;
	struct ftrace_event line;
};

struct guests {
	GArray *events; /* struct guest_event, in order of time */
	GStringChunk *strings;
	bool with_outside;
};

/* Fails unless each has the form VM:FILE. `specs` may be NULL. */
bool guest_specs_check(const GPtrArray *specs, GError **err);
/*
 * Reads the trace. Warns of events that it leaves out, and fails if that is all of a file's.
 * `with_outside` keeps those before and after the trace, which tell what ran at its edges.
 */
struct guests *guests_load(struct trace *trace, const GPtrArray *specs, const struct filter *filter,
			   bool with_outside, GError **err);
void guests_destroy(struct guests *guests);

#endif
