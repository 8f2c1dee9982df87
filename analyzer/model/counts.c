// SPDX-License-Identifier: GPL-2.0-only
/*
 * Follows KVM's own count of a vCPU's exits. The nth exit, the entry that ends it and its span all
 * carry n, so a step in the count shows exactly how many exits the trace lacks.
 */
#include "model/private.h"

/*
 * The module counts an exit that KVM did not trace as a discarded event, so that `lttng stop`
 * warns. Such an exit is missing alone, in the middle of a packet of its own CPU.
 */
static bool was_counted_by_module(const struct model *model, const struct thread *thread,
				  uint32_t missing, int64_t now)
{
	const struct exit_counter *counter = &thread->counter;
	const struct loss *loss = &model->loss;

	return missing == 1 && counter->cpu == thread->placement.cpu &&
	       !loss->unreliable.anywhere.nr_open &&
	       !intervals_last(&loss->interrupted, counter->time, now) &&
	       cpu_intervals_last(&loss->unreliable, counter->cpu, counter->time, now);
}

/* `beyond_entry`: more is missing than the exit between two entries, which KVM may not trace. */
static void count_missing(struct model *model, struct thread *thread, uint32_t missing,
			  bool beyond_entry, int64_t now)
{
	struct model_private *p = model->private;
	struct exit_counter *counter = &thread->counter;
	int64_t since = counter->time;

	/* An exit while exits were not being recorded is no loss. */
	if (!armed_since(p->exit_arming, since) && !armed_since(p->span_arming, since))
		return;
	if (!model_selects_at(model, thread->vcpu, now))
		return;
	if (intervals_last(&p->bpf, since, now))
		gaps_note_hidden(model, now);
	counter->charged = &thread->vcpu->unseen;
	if (!thread_has_loss(model, thread, since, now))
		p->counts_skip |= beyond_entry;
	else if (!was_counted_by_module(model, thread, missing, now))
		counter->charged = &thread->vcpu->lost_exits;
	*counter->charged += missing;
}

/* An exit that was taken to be missing has turned up. */
static void take_back(struct exit_counter *counter)
{
	if (counter->charged && *counter->charged)
		--*counter->charged;
}

static enum count_step take_same(struct exit_counter *counter, enum record_kind kind)
{
	bool *has = kind == RECORD_EXIT	  ? &counter->has_exit
		    : kind == RECORD_SPAN ? &counter->has_span
					  : &counter->has_entry;
	bool was_missing = kind != RECORD_ENTRY && !counter->has_exit && !counter->has_span;

	if (*has)
		return COUNT_REPEAT;
	*has = true;
	if (!was_missing)
		return COUNT_SAME;
	take_back(counter);
	return COUNT_LATE;
}

enum count_step counts_take(struct model *model, struct thread *thread, enum record_kind kind,
			    uint32_t count, int64_t now)
{
	struct exit_counter *counter = &thread->counter;
	int32_t step = (int32_t)(count - counter->count);
	uint32_t missing = counter->known ? step - (kind != RECORD_ENTRY) : 0;

	model->private->last_counted = now;
	if (G_UNLIKELY(counter->known && step < 0)) {
		if (kind != RECORD_ENTRY)
			take_back(counter);
		return COUNT_LATE;
	}
	if (counter->known && !step) {
		counter->time = MAX(counter->time, now);
		counter->cpu = thread->placement.cpu;
		return take_same(counter, kind);
	}
	counter->charged = NULL;
	if (G_UNLIKELY(missing))
		count_missing(model, thread, missing, step > 1, now);
	*counter = (struct exit_counter){
		.known = true,
		.count = count,
		.time = now,
		.cpu = thread->placement.cpu,
		.has_exit = kind == RECORD_EXIT,
		.has_span = kind == RECORD_SPAN,
		.has_entry = kind == RECORD_ENTRY,
		.charged = counter->charged,
	};
	return missing ? COUNT_SKIP : COUNT_NEXT;
}
