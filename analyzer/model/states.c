// SPDX-License-Identifier: GPL-2.0-only
/* Charges every nanosecond of a vCPU's thread to exactly one state. */
#include "base/text.h"
#include "model/private.h"

#define MAX_PREEMPTORS 64
#define OTHERS (-1)
/* In sched_switch's prev_state. A preempted task has none of these bits. */
#define TASK_NOT_RUNNING 0xff
#define TASK_EXITED 0x30

const char *const state_names[NR_STATES] = { "guest",  "kvm",	    "vmm",    "polling",
					     "asleep", "preempted", "unknown" };

static uint64_t within_filter(const struct model *model, int64_t begin, int64_t end)
{
	begin = MAX(begin, model->private->from);
	end = MIN(end, model->private->to);
	return end > begin ? end - begin : 0;
}

static void free_preemptor(void *preemptor)
{
	g_free(((struct preemptor *)preemptor)->name);
	g_free(preemptor);
}

static struct preemptor *preemptor_get(GHashTable *table, int32_t tid, const char *name)
{
	struct preemptor *preemptor = g_hash_table_lookup(table, GINT_TO_POINTER(tid));

	if (!preemptor) {
		preemptor = g_new(struct preemptor, 1);
		*preemptor = (struct preemptor){ .tid = tid, .name = text_safe(name) };
		g_hash_table_insert(table, GINT_TO_POINTER(tid), preemptor);
	}
	return preemptor;
}

/* The least of them joins "others", so that a hog that comes late is still named. */
static void evict_preemptor(GHashTable *table)
{
	struct preemptor *others = preemptor_get(table, OTHERS, "others"), *least = NULL, *each;
	GHashTableIter iter;

	g_hash_table_iter_init(&iter, table);
	while (g_hash_table_iter_next(&iter, NULL, (void **)&each))
		if (each != others && (!least || each->ns < least->ns))
			least = each;
	if (least) {
		others->ns += least->ns;
		g_hash_table_remove(table, GINT_TO_POINTER(least->tid));
	}
}

static void blame(struct vcpu *vcpu, const struct cpu *cpu, uint64_t ns)
{
	bool known = cpu && cpu->known;
	int32_t tid = known ? cpu->tid : OTHERS;

	if (!vcpu->preemptors)
		vcpu->preemptors = g_hash_table_new_full(NULL, NULL, NULL, free_preemptor);
	if (g_hash_table_size(vcpu->preemptors) >= MAX_PREEMPTORS &&
	    !g_hash_table_contains(vcpu->preemptors, GINT_TO_POINTER(tid)))
		evict_preemptor(vcpu->preemptors);
	preemptor_get(vcpu->preemptors, tid,
		      !known ? "others"
		      : tid  ? cpu->comm.text
			     : "idle")
		->ns += ns;
}

static void wait_on(struct thread *thread, struct cpu *cpu)
{
	if (thread->waits_on)
		g_queue_unlink(&thread->waits_on->waiting, &thread->link);
	thread->waits_on = cpu;
	if (cpu)
		g_queue_push_tail_link(&cpu->waiting, &thread->link);
}

static void charge(struct model *model, struct thread *thread, int64_t now)
{
	if (thread->since && thread->since < now) {
		uint64_t ns = within_filter(model, thread->since, now);

		if (!model_trusts(model, thread->since, now))
			thread->state = thread->mode = STATE_UNKNOWN;
		thread->spent[thread->state] += now - thread->since;
		thread->vcpu->spent[thread->state] += ns;
		if (thread->state == STATE_PREEMPTED && ns && model->follow == FOLLOW_STATES)
			blame(thread->vcpu, thread->waits_on, ns);
	}
	thread->since = MAX(thread->since, now);
}

void state_enter(struct model *model, struct thread *thread, int64_t now, enum vcpu_state mode)
{
	charge(model, thread, now);
	thread->state = thread->mode = mode;
	thread->awake_since = now;
	thread->awake_until = 0;
	if (thread->waits_on)
		wait_on(thread, NULL);
}

void on_userspace_exit(struct model *model, const struct binding *b, const struct event *event,
		       struct thread *thread)
{
	state_enter(model, thread, event->time, STATE_VMM);
}

/* KVM_RUN begins by loading the guest's FPU. Without this event, user space lasts until the entry.
 */
void on_fpu(struct model *model, const struct binding *b, const struct event *event,
	    struct thread *thread)
{
	if (thread && thread->mode == STATE_VMM && event_integer(event, b->arguments[0]))
		state_enter(model, thread, event->time, STATE_KVM);
}

/*
 * A halt shows itself only as it ends, so its time has been charged to KVM and has to move.
 * It polls first, until it gives up the CPU. Without the scheduler's events that moment is
 * unknown, and a halt that slept counts as sleep throughout.
 */
void on_halt_end(struct model *model, const struct binding *b, const struct event *event,
		 struct thread *thread)
{
	uint64_t ns = MIN(event_integer(event, b->arguments[0]), (uint64_t)event->time);
	bool slept_unseen = event_integer(event, b->arguments[1]) && !thread->awake_until;
	enum vcpu_state to = slept_unseen ? STATE_ASLEEP : STATE_POLLING;
	int64_t begin = MAX(event->time - (int64_t)ns, thread->awake_since);
	int64_t end = thread->awake_until ? thread->awake_until : event->time;

	charge(model, thread, event->time);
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

static void switch_out(struct model *model, struct thread *thread, struct cpu *cpu, int64_t now,
		       uint64_t task_state)
{
	bool runnable = !(task_state & TASK_NOT_RUNNING);

	charge(model, thread, now);
	thread->state = runnable ? STATE_PREEMPTED : STATE_ASLEEP;
	wait_on(thread, runnable ? cpu : NULL);
	if (!runnable && !thread->awake_until)
		thread->awake_until = now;
	if (task_state & TASK_EXITED) {
		exit_close(model, thread, false, 0);
		thread->since = 0;
	}
}

void on_switch(struct model *model, const struct binding *b, const struct event *event,
	       struct thread *prev)
{
	enum {
		PREV_TID,
		PREV_COMM,
		PREV_STATE,
		NEXT_TID,
		NEXT_COMM
	};
	struct cpu *cpu = cpu_get(model, event->cpu);
	struct thread *next;

	cpu->known = true;
	cpu->tid = (int32_t)event_integer(event, b->arguments[PREV_TID]);
	cpu->comm = comm_read(event, b->arguments[PREV_COMM]);
	task_rename(model, cpu->tid, &cpu->comm);
	for (const GList *l = cpu->waiting.head; l; l = l->next)
		charge(model, l->data, event->time);
	if (prev && prev->since)
		switch_out(model, prev, cpu, event->time,
			   event_integer(event, b->arguments[PREV_STATE]));
	next = thread_find(model, (int32_t)event_integer(event, b->arguments[NEXT_TID]));
	if (next && next->since) {
		charge(model, next, event->time);
		wait_on(next, NULL);
		next->state = next->mode;
		if (!next->awake_until)
			next->awake_since = event->time;
	}
	cpu->tid = (int32_t)event_integer(event, b->arguments[NEXT_TID]);
	cpu->comm = comm_read(event, b->arguments[NEXT_COMM]);
}

static void enqueue(struct model *model, const struct binding *b, const struct event *event,
		    enum vcpu_state from)
{
	struct thread *thread = thread_find(model, (int32_t)event_integer(event, b->arguments[0]));

	if (!thread || !thread->since || thread->state != from)
		return;
	charge(model, thread, event->time);
	thread->state = STATE_PREEMPTED;
	wait_on(thread, cpu_get(model, (int64_t)event_integer(event, b->arguments[1])));
}

void on_wakeup(struct model *model, const struct binding *b, const struct event *event,
	       struct thread *waker)
{
	enqueue(model, b, event, STATE_ASLEEP);
}

/* It comes before the scheduler has chosen a CPU, so sched_wakeup is better. */
void on_waking(struct model *model, const struct binding *b, const struct event *event,
	       struct thread *waker)
{
	if (!model->private->has_wakeups)
		enqueue(model, b, event, STATE_ASLEEP);
}

void on_migrate(struct model *model, const struct binding *b, const struct event *event,
		struct thread *mover)
{
	enqueue(model, b, event, STATE_PREEMPTED);
}

/* Only a thread that is off its CPU is known to have stayed as it was. */
void state_finish(struct model *model, struct thread *thread)
{
	if (thread->since && (thread->state == STATE_ASLEEP || thread->state == STATE_PREEMPTED))
		charge(model, thread, model->end);
}
