/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * With writer_inline.h, the one place that writes LTTng records. All of it is called inside a
 * tracepoint's probe.
 */
#ifndef LTTNG_KVM_PROBES_WRITER_H
#define LTTNG_KVM_PROBES_WRITER_H

#include "probes/event_type.h"

/* A value for each field of a row. */
union row_value {
	u64 number;
	const char *text;
};

/* Matches no tracing session. */
#define WRITER_NO_SESSION ERR_PTR(-ENOENT)

/*
 * Writes to `session` alone, or to all if that is NULL. Process trackers don't apply. Triggers
 * belong to no session, so they are asked for apart.
 */
void writer_emit_row(const struct event_type *type, const struct lttng_kernel_session *session,
		     bool to_triggers, const union row_value *values);

/*
 * Adds one to the discarded events of each channel that would have taken a hit of `type`. Without
 * its fields no filter can run, so all count as passed. Preemption is off.
 */
void writer_discard(const struct event_type *type);

bool writer_records(const struct event_type *type, const struct lttng_kernel_session *session);

/* Calls `visit` once for each tracing session that records `type`. Preemption is off. */
void writer_for_each_session(const struct event_type *type,
			     void (*visit)(const struct lttng_kernel_session *, void *),
			     void *argument);

#endif
