/* SPDX-License-Identifier: GPL-2.0-only */
/* kvm_statedump_gap: tells the trace when and where an event can't be recorded. */
#ifndef LTTNG_KVM_PROBES_GAP_H
#define LTTNG_KVM_PROBES_GAP_H

#include "probes/event_type.h"
#include "schema.h"

/* The health of one source of hits. */
struct gaps;

int gap_init(void);
void gap_exit(void);

/* `type` depends on the source, and so does `also` unless it is NULL. */
struct gaps *gaps_create(const struct event_type *type, const struct event_type *also);
void gaps_destroy(struct gaps *gaps);

/*
 * Opens a gap on `cpu` or SCHEMA_GAP_ALL_CPUS, or closes it with an `error` of 0. A change is
 * written to each tracing session that records the event. Doesn't sleep.
 */
void gap_set(struct gaps *gaps, int cpu, int error);

/* Writes the open gaps that concern `session`. Called inside a probe. */
void gap_dump(struct lttng_kernel_session *session);
/* A running session that enables an event gets no statedump. This repeats the open gaps for it. */
void gap_tell_newcomers(void);
/* Tells `session` that some records of `type` were just left out. Called inside a probe. */
void gap_note(const struct event_type *type, const struct lttng_kernel_session *session, int error);

#endif
