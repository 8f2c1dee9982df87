// SPDX-License-Identifier: GPL-2.0-only
/* Pairs each exit with the same thread's next entry. */
#include "model/private.h"
#include "kvm/stock.h"

enum {
	REASON,
	GUEST_RIP,
	ISA,
	DURATION = ISA
};

static bool is_selected(const struct model *model, const struct vcpu *vcpu, int64_t time)
{
	return time >= model->private->from && time <= model->private->to &&
	       model_selects(model, vcpu);
}

static void deliver(struct model *model, const struct vm_exit *exit)
{
	const struct model_private *p = model->private;

	model->nr_exits++;
	if (!is_selected(model, exit->vcpu, exit->time))
		return;
	for (unsigned int i = 0; i < p->observers->len; i++) {
		const struct observer *observer = p->observers->pdata[i];

		if (observer->exit)
			observer->exit(observer->data, exit);
	}
}

void exit_close(struct model *model, struct thread *thread, bool timed, uint64_t duration)
{
	bool was_open = thread->last == LAST_EXIT;

	thread->last = LAST_NOTHING;
	if (!was_open)
		return;
	thread->exit.timed = timed;
	thread->exit.duration = timed ? duration : 0;
	thread->exit.spent = timed && model->private->has_entries ? thread->spent : NULL;
	deliver(model, &thread->exit);
}

void on_entry(struct model *model, const struct binding *b, const struct event *event,
	      struct thread *thread)
{
	bool trusted = model_trusts(model, thread->last_time, event->time);

	if (G_UNLIKELY(event->time < thread->last_time))
		return;
	/* `lttng start` attaches events one by one, so entries can flow well before exits do. */
	if (thread->last == LAST_ENTRY && thread->last_time < model->private->first_exit) {
		thread->state = STATE_UNKNOWN;
		trusted = false;
	}
	state_enter(model, thread, event->time, STATE_GUEST);
	/* With spans in the trace, the span stands in for the exit. */
	if (thread->last == LAST_ENTRY && trusted && !model->private->has_spans &&
	    is_selected(model, thread->vcpu, event->time))
		thread->vcpu->unseen++;
	exit_close(model, thread, trusted, event->time - thread->last_time);
	thread->last = LAST_ENTRY;
	thread->last_time = event->time;
}

static void open_exit(struct model *model, const struct binding *b, const struct event *event,
		      struct thread *thread, uint32_t reason)
{
	struct vm_exit exit = {
		.vcpu = thread->vcpu,
		.reason = reason,
		.time = event->time,
		.guest_rip = event_integer(event, b->arguments[GUEST_RIP]),
	};

	thread->exit_awaits_span = true;
	model->private->first_exit = MIN(model->private->first_exit, exit.time);
	/* Streams rotate one by one, so a chunk can hold an exit whose entry was in the last. */
	if (G_UNLIKELY(exit.time < thread->last_time)) {
		deliver(model, &exit);
		return;
	}
	/* An entry is missing, so there is no telling how long the guest ran. */
	if (thread->last == LAST_EXIT)
		thread->state = STATE_UNKNOWN;
	state_enter(model, thread, event->time, STATE_KVM);
	exit_close(model, thread, false, 0);
	thread->exit = exit;
	memset(thread->spent, 0, sizeof(thread->spent));
	thread->last = LAST_EXIT;
	thread->last_time = event->time;
}

void on_exit_event(struct model *model, const struct binding *b, const struct event *event,
		   struct thread *thread)
{
	open_exit(model, b, event, thread, event_integer(event, b->arguments[REASON]));
}

void on_stock_exit(struct model *model, const struct binding *b, const struct event *event,
		   struct thread *thread)
{
	uint64_t isa = model->private->isa = event_integer(event, b->arguments[ISA]);

	open_exit(model, b, event, thread,
		  stock_reason(isa, event_integer(event, b->arguments[REASON])));
}

/* The module timed a span itself, so loss around it doesn't matter. */
void on_span(struct model *model, const struct binding *b, const struct event *event,
	     struct thread *thread)
{
	uint64_t duration = event_integer(event, b->arguments[DURATION]);
	bool sane = duration <= (uint64_t)event->time;
	struct vm_exit exit = {
		.vcpu = thread->vcpu,
		.reason = event_integer(event, b->arguments[REASON]),
		.time = event->time - (sane ? (int64_t)duration : 0),
		.timed = sane,
		.duration = sane ? duration : 0,
		.guest_rip = event_integer(event, b->arguments[GUEST_RIP]),
	};

	if (!thread->exit_awaits_span || thread->exit.reason != exit.reason)
		deliver(model, &exit);
	else if (!model->private->has_entries)
		exit_close(model, thread, sane, duration);
	thread->exit_awaits_span = false;
}
