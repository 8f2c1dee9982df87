// SPDX-License-Identifier: GPL-2.0-only
/*
 * Whether a CPU's or a thread's events are all there. A thread can run on any CPU, so any loss may
 * hide its events, unless the trace shows where it was.
 */
#include "model/private.h"

/* The CPU that the thread has not left since `begin`, unless that CPU's own events are missing. */
static int cpu_since(const struct model *model, const struct thread *thread, int64_t begin)
{
	bool in_guest = thread->last == LAST_ENTRY && thread->last_time <= begin;

	return in_guest || armed_since(model->private->switch_arming, begin) ? thread->placement.cpu
									     : ANY_CPU;
}

static void move(const struct model *model, struct thread *thread, int from, int to, int64_t now)
{
	struct placement *place = &thread->placement;
	int64_t missed = cpu_intervals_last(&model->loss.unreliable, from, place->since, now);

	*place = (struct placement){ to, now, MAX(place->missed_until, missed) };
}

void thread_place(const struct model *model, struct thread *thread, int cpu, int64_t now)
{
	move(model, thread, ANY_CPU, cpu, now);
}

bool thread_search_loss(const struct model *model, const struct thread *thread, int64_t begin,
			int64_t end)
{
	if (begin < thread->placement.missed_until)
		return true;
	begin = MAX(begin, thread->placement.since);
	return loss_between(&model->loss, begin, end) &&
	       cpu_intervals_last(&model->loss.unreliable, cpu_since(model, thread, begin), begin,
				  end);
}

bool cpu_is_whole(const struct model *model, int cpu, int64_t begin, int64_t end)
{
	return model_is_unfiltered(model, model->private->last_counted, begin, end) &&
	       !cpu_intervals_last(&model->loss.unreliable, cpu, begin, end);
}

struct placement_fields {
	const struct field *prev_tid, *next_tid;
};

static void on_switch(struct model *model, const void *fields, const struct event *event,
		      struct thread *prev)
{
	const struct placement_fields *f = fields;
	int32_t next_tid = (int32_t)event_integer(event, f->next_tid);
	struct thread *next = thread_find(model, next_tid);

	cpu_get(model, event->cpu)->switched = event->time;
	if (prev) {
		int from = cpu_since(model, prev, prev->placement.since);

		move(model, prev, from == event->cpu ? from : ANY_CPU, ANY_CPU, event->time);
	}
	if (next)
		thread_place(model, next, event->cpu, event->time);
	if (!prev && !next && next_tid && event_integer(event, f->prev_tid))
		model->private->host_is_busy = true;
}

const struct handler placement_handler = {
	.spec = {
		.name = "sched_switch",
		EVENT_FIELDS(struct placement_fields,
			     INTEGER_FIELD(struct placement_fields, prev_tid),
			     INTEGER_FIELD(struct placement_fields, next_tid)),
	},
	.handle = on_switch,
};
