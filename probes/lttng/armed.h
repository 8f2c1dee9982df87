/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * An event that tells each tracing session from when, and until when, it gets the hits of another
 * event. That is while the event is armed and the session listens to it.
 */
#ifndef LTTNG_KVM_PROBES_LTTNG_ARMED_H
#define LTTNG_KVM_PROBES_LTTNG_ARMED_H

#include "probes/lttng/event_type.h"

/* Creates the event type, called `name`. */
int lkvm_armed_init(const char *name);
void lkvm_armed_exit(void);

/* Called just after `type` is armed, and just before it is disarmed. Callers serialize it. */
void lkvm_armed_set(const struct lkvm_event_type *type, bool is_armed);
/*
 * Writes the rows of events that a running tracing session has enabled or disabled since the last
 * call. The kernel tells us only of an event's first and last listener, so this must be polled.
 */
void lkvm_armed_update(void);
/* Writes a row for each armed event that `session` listens to. Called inside a probe. */
void lkvm_armed_dump(const struct lttng_kernel_session *session);

#endif
