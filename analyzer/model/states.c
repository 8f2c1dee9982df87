// SPDX-License-Identifier: GPL-2.0-only
/* Charges every nanosecond of a vCPU's thread to exactly one state. */
#include "model/private.h"

const char *const state_names[NR_STATES] = { "guest",  "kvm",	    "vmm",    "polling",
					     "asleep", "preempted", "unknown" };

static uint64_t within_filter(const struct model *model, int64_t begin, int64_t end)
{
	begin = MAX(begin, model->private->from);
	end = MIN(end, model->private->to);
	return end > begin ? end - begin : 0;
}

void state_wait_on(struct thread *thread, struct cpu *cpu)
{
	if (thread->waits_on)
		g_queue_unlink(&thread->waits_on->waiting, &thread->link);
	thread->waits_on = cpu;
	if (cpu)
		g_queue_push_tail_link(&cpu->waiting, &thread->link);
}

void state_charge(struct model *model, struct thread *thread, int64_t now)
{
	if (thread->since && thread->since < now) {
		uint64_t ns = within_filter(model, thread->since, now);

		if (!model_trusts(model, thread->since, now))
			thread->state = thread->mode = STATE_UNKNOWN;
		thread->spent[thread->state] += now - thread->since;
		thread->vcpu->spent[thread->state] += ns;
		if (thread->state == STATE_PREEMPTED && ns && model->follow == FOLLOW_STATES)
			preemptors_add(thread->vcpu, thread->waits_on, ns);
	}
	thread->since = MAX(thread->since, now);
}

void state_enter(struct model *model, struct thread *thread, int64_t now, enum vcpu_state mode)
{
	state_charge(model, thread, now);
	thread->state = thread->mode = mode;
	thread->awake_since = now;
	thread->awake_until = 0;
	if (thread->waits_on)
		state_wait_on(thread, NULL);
}

static void on_userspace_exit(struct model *model, const void *fields, const struct event *event,
			      struct thread *thread)
{
	state_enter(model, thread, event->time, STATE_VMM);
}

const struct handler userspace_exit_handler = {
	.spec = { .name = "kvm_userspace_exit" },
	.from_vcpu = true,
	.handle = on_userspace_exit,
};

struct fpu_fields {
	const struct field *load;
};

/*
 * KVM_RUN begins by loading the guest's FPU state, which shows that the thread is back from the
 * VMM. In a trace without this event, the VMM is charged until the next entry.
 */
static void on_fpu(struct model *model, const void *fields, const struct event *event,
		   struct thread *thread)
{
	const struct fpu_fields *f = fields;

	if (thread && thread->mode == STATE_VMM && event_integer(event, f->load))
		state_enter(model, thread, event->time, STATE_KVM);
}

const struct handler fpu_handler = {
	.spec = {
		.name = "kvm_fpu",
		EVENT_FIELDS(struct fpu_fields,
			     INTEGER_FIELD(struct fpu_fields, load)),
	},
	.handle = on_fpu,
};

struct halt_end_fields {
	const struct field *ns, *waited;
};

/*
 * KVM traces a halt only as it ends. By then its time on the CPU has been charged to KVM, and has
 * to be moved. A halt polls first, and then sleeps. Only the scheduler's events tell when it went
 * to sleep: without them, a halt that slept counts as asleep throughout.
 */
static void on_halt_end(struct model *model, const void *fields, const struct event *event,
			struct thread *thread)
{
	const struct halt_end_fields *f = fields;
	uint64_t ns = MIN(event_integer(event, f->ns), (uint64_t)event->time);
	bool slept_unseen = event_integer(event, f->waited) && !thread->awake_until;
	enum vcpu_state to = slept_unseen ? STATE_ASLEEP : STATE_POLLING;
	int64_t begin = MAX(event->time - (int64_t)ns, thread->awake_since);
	int64_t end = thread->awake_until ? thread->awake_until : event->time;

	state_charge(model, thread, event->time);
	if (thread->mode != STATE_UNKNOWN && begin < end) {
		uint64_t *spent = thread->vcpu->spent;
		uint64_t whole = MIN((uint64_t)(end - begin), thread->spent[thread->mode]);
		uint64_t selected = MIN(within_filter(model, begin, end), spent[thread->mode]);

		thread->spent[thread->mode] -= whole;
		thread->spent[to] += whole;
		spent[thread->mode] -= selected;
		spent[to] += selected;
	}
	state_enter(model, thread, event->time, STATE_KVM);
}

const struct handler halt_end_handler = {
	.spec = {
		.name = "kvm_vcpu_wakeup",
		EVENT_FIELDS(struct halt_end_fields,
			     INTEGER_FIELD(struct halt_end_fields, ns),
			     INTEGER_FIELD(struct halt_end_fields, waited)),
	},
	.from_vcpu = true,
	.handle = on_halt_end,
};

/* After its last event, only a thread that is off its CPU is known to have kept its state. */
void state_finish(struct model *model, struct thread *thread)
{
	if (thread->since && (thread->state == STATE_ASLEEP || thread->state == STATE_PREEMPTED))
		state_charge(model, thread, model->end);
}
