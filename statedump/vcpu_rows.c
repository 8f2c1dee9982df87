// SPDX-License-Identifier: GPL-2.0-only
#include <linux/wait.h>
#include <linux/workqueue.h>

#include "compat/kvm.h"
#include "fault.h"
#include "probes/arch/arch.h"
#include "probes/consumers/span.h"
#include "probes/kvm/identity.h"
#include "probes/kvm/vcpus.h"
#include "probes/lttng/writer.h"
#include "statedump/vcpu_rows.h"

/* A real-time vCPU can keep the worker from a CPU for good, so no wait is endless. */
#define MAX_WAIT (10 * HZ)

/* The requests that one walk serves. */
struct batch {
	/* Compared, and never followed: they may have been destroyed. NULL is every session. */
	const struct lttng_kernel_session *sessions[8];
	unsigned int nr_sessions;
};

struct visit {
	struct batch batch;
	struct kvm_vcpu *vcpu;
	pid_t pid, tid;
	int error;
};

static void lkvm_vcpu_rows_serve(struct work_struct *work);

static struct lkvm_event_type *lkvm_vcpu_rows_type;
static struct workqueue_struct *lkvm_vcpu_rows_queue;
static DECLARE_WORK(lkvm_vcpu_rows_work, lkvm_vcpu_rows_serve);
static DECLARE_WAIT_QUEUE_HEAD(lkvm_vcpu_rows_waiters);

/* Guards the pending batch and the number of requests. */
static DEFINE_RAW_SPINLOCK(lkvm_vcpu_rows_lock);
static struct batch lkvm_vcpu_rows_pending;
static u64 lkvm_vcpu_rows_nr_requested, lkvm_vcpu_rows_nr_served;

/* The vCPU may be running. It is read as late as can be, so that the row fits its timestamp. */
static void lkvm_vcpu_rows_write(void *argument)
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
	};
	unsigned int i;

	for (i = 0; i < visit->batch.nr_sessions; i++)
		lkvm_writer_emit_row(lkvm_vcpu_rows_type, visit->batch.sessions[i], true, row);
}

static void lkvm_vcpu_rows_visit(struct kvm_vcpu *vcpu, pid_t pid, void *argument)
{
	struct visit *visit = argument;

	visit->vcpu = vcpu;
	visit->pid = pid;
	/* Outside the probe: this can take a lock that sleeps on a real-time kernel. */
	visit->tid = lkvm_compat_vcpu_tid(vcpu);
	lkvm_proxy_call_in_probe(lkvm_vcpu_rows_write, visit);
}

static void lkvm_vcpu_rows_note_gap(const struct lttng_kernel_session *session, void *argument)
{
	const struct visit *visit = argument;

	lkvm_gap_note(lkvm_vcpu_rows_type, session, visit->error);
}

static void lkvm_vcpu_rows_note_gaps(void *argument)
{
	const struct visit *visit = argument;
	unsigned int i;

	if (!visit->batch.sessions[0])
		lkvm_writer_for_each_session(lkvm_vcpu_rows_type, lkvm_vcpu_rows_note_gap,
					     argument);
	else
		for (i = 0; i < visit->batch.nr_sessions; i++)
			lkvm_vcpu_rows_note_gap(visit->batch.sessions[i], argument);
}

static void lkvm_vcpu_rows_serve(struct work_struct *work)
{
	struct visit visit = {};
	u64 nr_requested;

	raw_spin_lock(&lkvm_vcpu_rows_lock);
	swap(visit.batch, lkvm_vcpu_rows_pending);
	nr_requested = lkvm_vcpu_rows_nr_requested;
	raw_spin_unlock(&lkvm_vcpu_rows_lock);

	if (visit.batch.nr_sessions)
		visit.error = lkvm_vcpus_visit(lkvm_vcpu_rows_visit, &visit);
	if (visit.error)
		lkvm_proxy_call_in_probe(lkvm_vcpu_rows_note_gaps, &visit);
	smp_store_release(&lkvm_vcpu_rows_nr_served, nr_requested);
	wake_up_all(&lkvm_vcpu_rows_waiters);
}

/* A batch that is for every session, or has no room, becomes one NULL. */
static void lkvm_vcpu_rows_add(struct batch *batch, const struct lttng_kernel_session *session)
{
	unsigned int i;

	for (i = 0; i < batch->nr_sessions; i++)
		if (!batch->sessions[i] || batch->sessions[i] == session)
			return;
	if (session && batch->nr_sessions < ARRAY_SIZE(batch->sessions))
		batch->sessions[batch->nr_sessions++] = session;
	else
		*batch = (struct batch){ .nr_sessions = 1 };
}

bool lkvm_vcpu_rows_request(const struct lttng_kernel_session *session)
{
	if (!lkvm_writer_records(lkvm_vcpu_rows_type, session))
		return false;
	raw_spin_lock(&lkvm_vcpu_rows_lock);
	lkvm_vcpu_rows_add(&lkvm_vcpu_rows_pending, session);
	WRITE_ONCE(lkvm_vcpu_rows_nr_requested, lkvm_vcpu_rows_nr_requested + 1);
	raw_spin_unlock(&lkvm_vcpu_rows_lock);
	queue_work(lkvm_vcpu_rows_queue, &lkvm_vcpu_rows_work);
	return true;
}

int lkvm_vcpu_rows_wait(void)
{
	u64 wanted = READ_ONCE(lkvm_vcpu_rows_nr_requested);
	long left = wait_event_killable_timeout(
		lkvm_vcpu_rows_waiters, smp_load_acquire(&lkvm_vcpu_rows_nr_served) >= wanted,
		MAX_WAIT);

	if (left)
		return left < 0 ? -EINTR : 0;
	pr_warn_ratelimited("the vCPUs' rows are late: their worker got too little CPU time\n");
	return -ETIMEDOUT;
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
		LKVM_INTEGER_FIELD("guest_rip", u64),
		LKVM_INTEGER_FIELD(SCHEMA_FIELD_FLAGS, u16),
	};

	lkvm_vcpu_rows_type = lkvm_event_type_create(SCHEMA_EVENT_VCPU, fields, ARRAY_SIZE(fields));
	if (IS_ERR(lkvm_vcpu_rows_type))
		return PTR_ERR(lkvm_vcpu_rows_type);
	/* Unbound, so any CPU will do. Not arming's queue, which waits for grace periods. */
	lkvm_vcpu_rows_queue = lkvm_fallible(NULL, alloc_ordered_workqueue("lttng_kvm_vcpus", 0));
	if (lkvm_vcpu_rows_queue)
		return 0;
	lkvm_event_type_destroy(lkvm_vcpu_rows_type);
	return -ENOMEM;
}

void lkvm_vcpu_rows_exit(void)
{
	destroy_workqueue(lkvm_vcpu_rows_queue);
	lkvm_event_type_destroy(lkvm_vcpu_rows_type);
}
