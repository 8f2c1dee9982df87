/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * perf drops hits without a word. A witness is a second probe on a mirrored entry or exit, which
 * sees every hit, and has LTTng count those that the mirror lane missed as discarded. Other events
 * get none: readers time no exit across a discard, so losing a lesser event would cost too much.
 */
#ifndef LTTNG_KVM_PROBES_WITNESS_H
#define LTTNG_KVM_PROBES_WITNESS_H

#include <linux/percpu.h>

#include "probes/kvm_event.h"

/* By role: the lane has had a hit since the witness last ran on this CPU. */
DECLARE_PER_CPU(bool[ROLE_OTHER], witness_marks);

/* The lane calls this at each hit. */
static __always_inline void witness_mark(enum event_role role)
{
	if (role != ROLE_OTHER)
		this_cpu_write(witness_marks[role], true);
}

/* `cpu` is still off line. Drops any mark from a hit that came just before the witness did. */
void witness_cpu_is_coming(unsigned int cpu);

/* The event is held, and callers serialize these two. False if it should be tried again. */
bool witness_start(struct kvm_event *event);
/* Takes an RCU grace period, if there is a witness. */
void witness_stop(struct kvm_event *event);

#endif
