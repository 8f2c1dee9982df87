/* SPDX-License-Identifier: GPL-2.0-only */
/* vmexit_span: one record for an exit and the entry that ends it. */
#ifndef LTTNG_KVM_PROBES_SPAN_H
#define LTTNG_KVM_PROBES_SPAN_H

#include "probes/event_type.h"

struct kvm_vcpu;
struct span_slot;

extern struct event_type *span_type;
extern struct span_slot __rcu *span_slots;

int span_init(void);
void span_exit(void);

/* Callers serialize these two. Call span_start() again to retry, and to follow the clock. */
void span_start(void);
void span_stop(void);

static __always_inline bool span_is_on(void)
{
	return rcu_access_pointer(span_slots);
}

/* Called inside a probe, on the vCPU's thread. */
void span_begin(struct kvm_vcpu *vcpu, u32 reason, u64 guest_rip);
void span_end(struct kvm_vcpu *vcpu);
/* Drops the open span, as its entry was missed. False if there is none. Preemption is off. */
bool span_abandon(const struct kvm_vcpu *vcpu);

#endif
