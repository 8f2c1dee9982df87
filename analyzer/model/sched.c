// SPDX-License-Identifier: GPL-2.0-only
/* Follows the scheduler: when a vCPU's thread sleeps, waits for a CPU, and gets one. */
#include "model/private.h"

/* In sched_switch's prev_state. A preempted task has none of these bits. */
#define TASK_NOT_RUNNING 0xff
#define TASK_EXITED 0x30

static void switch_out(struct model *model, struct thread *thread, struct cpu *cpu, int64_t now,
		       uint64_t task_state)
{
	bool runnable = !(task_state & TASK_NOT_RUNNING);

	state_charge(model, thread, now);
	thread->state = runnable ? STATE_PREEMPTED : STATE_ASLEEP;
	state_wait_on(thread, runnable ? cpu : NULL);
	if (!runnable && !thread->awake_until)
		thread->awake_until = now;
	if (task_state & TASK_EXITED) {
		exit_close(model, thread, false, 0);
		thread->since = 0;
	}
}

struct switch_fields {
	const struct field *prev_tid, *prev_comm, *prev_state, *next_tid, *next_comm;
};

static void on_switch(struct model *model, const void *fields, const struct event *event,
		      struct thread *prev)
{
	const struct switch_fields *f = fields;
	struct cpu *cpu = cpu_get(model, event->cpu);
	struct thread *next;

	cpu->known = true;
	cpu->tid = (int32_t)event_integer(event, f->prev_tid);
	cpu->comm = comm_read(event, f->prev_comm);
	task_rename(model, cpu->tid, &cpu->comm);
	for (const GList *l = cpu->waiting.head; l; l = l->next)
		state_charge(model, l->data, event->time);
	if (prev && prev->since)
		switch_out(model, prev, cpu, event->time, event_integer(event, f->prev_state));
	next = thread_find(model, (int32_t)event_integer(event, f->next_tid));
	if (next && next->since) {
		state_charge(model, next, event->time);
		state_wait_on(next, NULL);
		next->state = next->mode;
		if (!next->awake_until)
			next->awake_since = event->time;
	}
	cpu->tid = (int32_t)event_integer(event, f->next_tid);
	cpu->comm = comm_read(event, f->next_comm);
}

/* The thread that is leaving the CPU fires it. */
static void bind_switch(struct model *model, struct binding *b, const struct event_class *class)
{
	const struct switch_fields *f = b->fields;

	b->tid = f->prev_tid;
}

const struct handler switch_handler = {
	.spec = {
		.name = "sched_switch",
		EVENT_FIELDS(struct switch_fields,
			     INTEGER_FIELD(struct switch_fields, prev_tid),
			     TEXT_FIELD(struct switch_fields, prev_comm),
			     INTEGER_FIELD(struct switch_fields, prev_state),
			     INTEGER_FIELD(struct switch_fields, next_tid),
			     TEXT_FIELD(struct switch_fields, next_comm)),
	},
	.bind = bind_switch,
	.handle = on_switch,
};

struct enqueue_fields {
	const struct field *tid, *cpu;
};

/* A thread that is in the state `from` begins to wait for that CPU. */
static void enqueue(struct model *model, const struct enqueue_fields *f, const struct event *event,
		    enum vcpu_state from)
{
	struct thread *thread = thread_find(model, (int32_t)event_integer(event, f->tid));

	if (!thread || !thread->since || thread->state != from)
		return;
	state_charge(model, thread, event->time);
	thread->state = STATE_PREEMPTED;
	state_wait_on(thread, cpu_get(model, (int64_t)event_integer(event, f->cpu)));
}

static void on_wakeup(struct model *model, const void *fields, const struct event *event,
		      struct thread *waker)
{
	enqueue(model, fields, event, STATE_ASLEEP);
}

static void bind_wakeup(struct model *model, struct binding *b, const struct event_class *class)
{
	model->private->has_wakeups = true;
}

const struct handler wakeup_handler = {
	.spec = {
		.name = "sched_wakeup",
		EVENT_FIELDS(struct enqueue_fields,
			     INTEGER_FIELD(struct enqueue_fields, tid),
			     INTEGER_FIELD_NAMED(struct enqueue_fields, cpu, "target_cpu")),
	},
	.bind = bind_wakeup,
	.handle = on_wakeup,
};

/* sched_waking comes before the scheduler has chosen a CPU, so sched_wakeup is preferred. */
static void on_waking(struct model *model, const void *fields, const struct event *event,
		      struct thread *waker)
{
	if (!model->private->has_wakeups)
		enqueue(model, fields, event, STATE_ASLEEP);
}

const struct handler waking_handler = {
	.spec = {
		.name = "sched_waking",
		EVENT_FIELDS(struct enqueue_fields,
			     INTEGER_FIELD(struct enqueue_fields, tid),
			     INTEGER_FIELD_NAMED(struct enqueue_fields, cpu, "target_cpu")),
	},
	.handle = on_waking,
};

static void on_migrate(struct model *model, const void *fields, const struct event *event,
		       struct thread *mover)
{
	enqueue(model, fields, event, STATE_PREEMPTED);
}

const struct handler migrate_handler = {
	.spec = {
		.name = "sched_migrate_task",
		EVENT_FIELDS(struct enqueue_fields,
			     INTEGER_FIELD(struct enqueue_fields, tid),
			     INTEGER_FIELD_NAMED(struct enqueue_fields, cpu, "dest_cpu")),
	},
	.handle = on_migrate,
};
