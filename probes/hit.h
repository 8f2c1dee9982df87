/* SPDX-License-Identifier: GPL-2.0-only */
/* The end of a hit's way, which both lanes share: our own fields, the record, and the span. */
#ifndef LTTNG_KVM_PROBES_HIT_H
#define LTTNG_KVM_PROBES_HIT_H

#include "compat/kernel.h"
#include "compat/kvm.h"
#include "probes/abi.h"
#include "probes/catalog.h"
#include "probes/span.h"
#include "probes/writer_inline.h"

/* Room for our fields, after the kernel's. */
#define HIT_TAIL_SIZE (4 * sizeof(u32))

struct hit {
	void *payload;
	char *end; /* of the kernel's fields */
	enum event_role role;
	bool adds_vcpu_id;
	/* perf turns interrupts off before it calls us. Its flags say how they were at the hit. */
	bool is_mirrored;
	u8 trace_flags;
	/* Entry and exit only. */
	struct kvm_vcpu *vcpu;
	/* Exit only. */
	u32 reason;
	u64 guest_rip;
};

/*
 * The vCPU of an entry or an exit. KVM keeps a preempt notifier on its thread around both, and
 * nothing else in the kernel has one.
 */
static __always_inline bool hit_find_vcpu(struct kvm_vcpu **vcpu)
{
	struct hlist_node *link = current->preempt_notifiers.first;

	if (unlikely(!link))
		return false;
	*vcpu = container_of(link, struct kvm_vcpu, preempt_notifier.link);
	return true;
}

static __always_inline struct kvm_vcpu *hit_vcpu(void)
{
	struct kvm_vcpu *vcpu;

	return !abi_error() && hit_find_vcpu(&vcpu) ? vcpu : NULL;
}

/* Whether the event itself has a listener, given a direct probe's data. If not, spans have. */
static __always_inline bool hit_is_recorded(const void *data)
{
	return outlet_listeners(data);
}

static __always_inline char *hit_append(char *end, u32 value)
{
	unpadded_write(end, sizeof(value), value);
	return end + sizeof(value);
}

static __always_inline void hit_finish(const struct kvm_event *event, const struct hit hit)
{
	if (outlet_listeners(&event->type->outlet)) {
		bool by_vm =
			hit.role != ROLE_OTHER || (in_task() && !(current->flags & PF_KTHREAD));
		bool interruptible = hit.is_mirrored ? !(hit.trace_flags & TRACE_FLAG_IRQS_OFF)
						     : !irqs_disabled();
		char *end = hit.end;

		if (hit.adds_vcpu_id)
			end = hit_append(end, hit.vcpu ? hit.vcpu->vcpu_id : SCHEMA_VCPU_UNKNOWN);
		if (hit.role == ROLE_EXIT)
			end = hit_append(end, hit.reason);
		end = hit_append(end, by_vm ? current->tgid : 0);
		end = hit_append(end, by_vm ? current->pid : 0);
		writer_emit(event->type, hit.payload, end - (char *)hit.payload, NULL, NULL,
			    interruptible);
	}
	if (hit.role == ROLE_OTHER || !span_is_on() || !hit.vcpu)
		return;
	if (hit.role == ROLE_EXIT)
		span_begin(hit.vcpu, hit.reason, hit.guest_rip);
	else
		span_end(hit.vcpu);
}

/* For a direct probe, whose `record` ends in `char tail[HIT_TAIL_SIZE]`. */
#define hit_finish_direct(record, which, ...)                                  \
	hit_finish(catalog.by_role[which], (struct hit){ .payload = &(record), \
							 .end = (record).tail, \
							 .role = which,        \
							 __VA_ARGS__ })

#endif
