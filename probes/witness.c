// SPDX-License-Identifier: GPL-2.0-only
#include "fault.h"
#include "probes/hit.h"
#include "probes/witness.h"

DEFINE_PER_CPU(bool[ROLE_OTHER], witness_marks);

static void count_missed(const struct kvm_event *event)
{
	struct kvm_vcpu *vcpu = hit_vcpu();

	writer_discard(event->type);
	if (vcpu && span_is_on() && (event->role == ROLE_EXIT || span_abandon(vcpu)))
		writer_discard(span_type);
}

/*
 * Runs after perf's probe, and no other hit comes between: only a vCPU's thread fires entry and
 * exit, and either the tracepoint or, where it doesn't, KVM keeps preemption off. It ignores the
 * tracepoint's arguments, and so fits any.
 */
static void witness(void *data)
{
	const struct kvm_event *event = data;

	compat_probe_preempt_disable();
	if (unlikely(!__this_cpu_read(witness_marks[event->role])))
		count_missed(event);
	__this_cpu_write(witness_marks[event->role], false);
	compat_probe_preempt_enable();
}

void witness_cpu_is_coming(unsigned int cpu)
{
	WRITE_ONCE(per_cpu(witness_marks, cpu)[ROLE_ENTRY], false);
	WRITE_ONCE(per_cpu(witness_marks, cpu)[ROLE_EXIT], false);
}

bool witness_start(struct kvm_event *event)
{
	unsigned int cpu;

	if (event->has_witness || event->role == ROLE_OTHER || COMPAT_CHECKS_CALL_TYPES)
		return true;
	/* Not afterwards: a mark that is cleared under a running probe would count as a miss. */
	for_each_possible_cpu(cpu)
		WRITE_ONCE(per_cpu(witness_marks, cpu)[event->role], false);
	event->has_witness = !fallible(
		-ENOMEM, tracepoint_probe_register_prio(event->file->event_call->tp, witness, event,
							TRACEPOINT_DEFAULT_PRIO - 1));
	return event->has_witness;
}

void witness_stop(struct kvm_event *event)
{
	if (!event->has_witness)
		return;
	tracepoint_probe_unregister(event->file->event_call->tp, witness, event);
	/* The probe may still be running, and KVM must stay until it is done. */
	tracepoint_synchronize_unregister();
	event->has_witness = false;
}
