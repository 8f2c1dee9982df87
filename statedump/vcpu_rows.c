// SPDX-License-Identifier: GPL-2.0-only
#include <linux/pid_namespace.h>

#include "compat/kvm.h"
#include "probes/arch/arch.h"
#include "probes/consumers/span.h"
#include "probes/kvm/identity.h"
#include "probes/kvm/vcpus.h"
#include "statedump/vcpu_rows.h"

struct visit {
	const struct lkvm_batch *batch;
	struct kvm_vcpu *vcpu;
	pid_t pid, tid;
	/* Where and how that thread may run. */
	u32 nr_cpus;
	char cpus[128];
	u8 rt_priority;
};

static struct lkvm_event_type *lkvm_vcpu_rows_type;

/* The vCPU may be running. It is read as late as can be, so that the row fits its timestamp. */
static void lkvm_vcpu_rows_emit(void *argument)
{
	const struct visit *visit = argument;
	struct kvm_vcpu *vcpu = visit->vcpu;
	struct lkvm_guest_clock clock = lkvm_arch_clocks.guest_clock(vcpu);
	u32 vm_id = lkvm_identity_vm_id(vcpu->kvm);
	u64 nr_exits = lkvm_identity_exits(vcpu);
	const char *state = lkvm_vcpu_state(vcpu);
	struct lkvm_open_exit open = strcmp(state, SCHEMA_STATE_GUEST)
					     ? lkvm_span_peek(vcpu, nr_exits)
					     : (struct lkvm_open_exit){};
	const union lkvm_row_value row[] = {
		{ .number = visit->pid },
		{ .number = visit->tid },
		{ .number = (u32)vcpu->vcpu_id },
		{ .number = clock.offset },
		{ .number = clock.ratio },
		{ .number = clock.shift },
		{ .number = vm_id },
		{ .number = (u32)nr_exits },
		{ .text = state },
		{ .number = open.age_ns },
		{ .number = open.reason },
		{ .number = open.guest_rip },
		{ .number = open.flags },
		{ .number = visit->nr_cpus },
		{ .text = visit->cpus },
		{ .number = visit->rt_priority },
	};

	lkvm_batch_emit_row(visit->batch, lkvm_vcpu_rows_type, row);
}

/* Called under RCU. */
static void lkvm_vcpu_rows_read_thread(struct visit *visit)
{
	/* Too large for the stack, and only the worker comes here. */
	static struct cpumask allowed;
	const struct task_struct *thread =
		visit->tid ? pid_task(find_pid_ns(visit->tid, &init_pid_ns), PIDTYPE_PID) : NULL;

	visit->nr_cpus = 0;
	visit->cpus[0] = '\0';
	visit->rt_priority = 0;
	if (!thread || thread->tgid != visit->pid)
		return;
	cpumask_and(&allowed, &thread->cpus_mask, cpu_online_mask);
	visit->nr_cpus = cpumask_weight(&allowed);
	visit->rt_priority = READ_ONCE(thread->rt_priority);
	if (snprintf(visit->cpus, sizeof(visit->cpus), "%*pbl", cpumask_pr_args(&allowed)) >=
	    sizeof(visit->cpus))
		visit->cpus[0] = '\0';
}

static bool lkvm_vcpu_rows_visit(struct kvm_vcpu *vcpu, struct task_struct *thread, void *argument)
{
	struct visit *visit = argument;

	visit->vcpu = vcpu;
	visit->pid = thread->tgid;
	/* Outside the probe: this can take a lock that sleeps on a real-time kernel. */
	visit->tid = lkvm_compat_vcpu_tid(vcpu);
	lkvm_vcpu_rows_read_thread(visit);
	lkvm_proxy_call_in_probe(lkvm_vcpu_rows_emit, visit);
	return false;
}

bool lkvm_vcpu_rows_are_wanted(const struct lttng_kernel_session *session)
{
	return lkvm_writer_records(lkvm_vcpu_rows_type, session);
}

void lkvm_vcpu_rows_write(const struct lkvm_batch *batch)
{
	struct visit visit = { .batch = batch };
	const struct lkvm_vcpu_visitor visitor = { .visit = lkvm_vcpu_rows_visit,
						   .argument = &visit };

	lkvm_batch_note_gap(batch, lkvm_vcpu_rows_type, lkvm_vcpus_visit(&visitor));
}

int lkvm_vcpu_rows_init(void)
{
	static const struct lkvm_field_spec fields[] = {
		LKVM_INTEGER_FIELD(SCHEMA_FIELD_VM_PID, s32),
		LKVM_INTEGER_FIELD(SCHEMA_FIELD_VM_TID, s32),
		LKVM_INTEGER_FIELD(SCHEMA_FIELD_VCPU_ID, u32),
		LKVM_INTEGER_FIELD("tsc_offset", u64),
		LKVM_INTEGER_FIELD("tsc_ratio", u64),
		LKVM_INTEGER_FIELD("tsc_shift", u8),
		LKVM_INTEGER_FIELD(SCHEMA_FIELD_VM_ID, u32),
		LKVM_INTEGER_FIELD(SCHEMA_FIELD_EXIT_COUNT, u32),
		LKVM_STRING_FIELD("state"),
		LKVM_INTEGER_FIELD("open_ns", u64),
		LKVM_REASON_FIELD,
		LKVM_HEX_FIELD("guest_rip", u64),
		LKVM_INTEGER_FIELD(SCHEMA_FIELD_FLAGS, u16),
		LKVM_INTEGER_FIELD("nr_cpus", u32),
		LKVM_STRING_FIELD("cpus"),
		LKVM_INTEGER_FIELD("rt_priority", u8),
	};

	lkvm_vcpu_rows_type = lkvm_event_type_create(SCHEMA_EVENT_VCPU, fields, ARRAY_SIZE(fields));
	return PTR_ERR_OR_ZERO(lkvm_vcpu_rows_type);
}

void lkvm_vcpu_rows_exit(void)
{
	lkvm_event_type_destroy(lkvm_vcpu_rows_type);
}
