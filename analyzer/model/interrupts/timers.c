// SPDX-License-Identifier: GPL-2.0-only
/*
 * When a guest's timer expired. KVM only kicks the vCPU then, and the vCPU's own thread raises the
 * interrupt once it runs. A halted vCPU's wake-up shows the time. Otherwise the only clue is the
 * deadline that an x86 guest wrote, by way of its TSC's offset and the host's clock.
 */
#include "model/interrupts/private.h"

#define MSR_TSC_DEADLINE 0x6e0
/* An expiry is taken to be the moment of its raise if the vCPU was away for no longer than this. */
#define BRIEFLY 50000
/* Without the scheduler's events, an exit of up to this length is taken to have had its CPU. */
#define SHORT_EXIT 1000000
/* NTP makes the trace's clock drift from the TSC, by up to one part in this many. */
#define DRIFT 10000
/* A deadline times an expiry only if the vCPU was away for this many times its margin. */
#define PRECISION 4

struct clock_fields {
	const struct field *counter, *khz;
};

static void on_clock(void *data, const void *fields, const struct event *event, struct vcpu *vcpu,
		     const struct vm_exit *inside)
{
	struct host_clock *clock = &((struct interrupts *)data)->clock;
	const struct clock_fields *f = fields;

	/* Only the latest anchors matter, and a trace can have any number. */
	if (clock->anchors->len > 2)
		g_array_remove_index(clock->anchors, 1);
	host_clock_add(clock, event->time, event_integer(event, f->counter),
		       event_integer(event, f->khz));
}

struct row_fields {
	const struct field *vm_pid, *vm_id, *vcpu_id, *tsc_offset, *tsc_ratio, *tsc_shift;
};

static struct deadline *deadline_named(struct interrupts *interrupts, const struct row_fields *f,
				       const struct event *event, const struct vcpu *vcpu)
{
	int32_t pid = (int32_t)event_integer(event, f->vm_pid);
	uint32_t id = event_integer(event, f->vcpu_id);

	if (!vcpu || vcpu->id != id)
		vcpu = pid ? vcpu_find(interrupts, pid, event_integer(event, f->vm_id), id,
				       event->time, NULL)
			   : NULL;
	return vcpu ? &target_of(interrupts, vcpu)->deadline : NULL;
}

static void forget(struct deadline *deadline)
{
	deadline->time = 0;
	delay_clear(&deadline->delay);
}

static void on_row(void *data, const void *fields, const struct event *event, struct vcpu *vcpu,
		   const struct vm_exit *inside)
{
	const struct row_fields *f = fields;
	struct deadline *deadline = deadline_named(data, f, event, NULL);

	if (!deadline || event_integer(event, f->tsc_shift) > 63)
		return;
	deadline->offset = event_integer(event, f->tsc_offset);
	deadline->ratio = event_integer(event, f->tsc_ratio);
	deadline->shift = event_integer(event, f->tsc_shift);
}

static void on_offset(void *data, const void *fields, const struct event *event, struct vcpu *vcpu,
		      const struct vm_exit *inside)
{
	const struct row_fields *f = fields;
	struct deadline *deadline = deadline_named(data, f, event, vcpu);

	if (!deadline)
		return;
	deadline->offset = event_integer(event, f->tsc_offset);
	forget(deadline);
}

struct msr_fields {
	const struct field *write, *ecx, *data;
};

static void on_msr(void *data, const void *fields, const struct event *event, struct vcpu *vcpu,
		   const struct vm_exit *inside)
{
	struct interrupts *interrupts = data;
	const struct host_clock *clock = &interrupts->clock;
	const struct msr_fields *f = fields;
	const struct clock_anchor *anchor;
	struct deadline *deadline;
	unsigned __int128 counter;

	if (!vcpu || event_integer(event, f->ecx) != MSR_TSC_DEADLINE ||
	    !event_integer(event, f->write))
		return;
	deadline = &target_of(interrupts, vcpu)->deadline;
	forget(deadline);
	if (!event_integer(event, f->data) || !deadline->ratio || clock->unstable ||
	    !clock->anchors->len || (inside && inside->nested))
		return;
	counter = (unsigned __int128)(event_integer(event, f->data) - deadline->offset)
		  << deadline->shift;
	anchor = &g_array_index(clock->anchors, struct clock_anchor, clock->anchors->len - 1);
	deadline->time =
		MAX(host_clock_time(clock, (uint64_t)(counter / deadline->ratio)), event->time);
	deadline->margin = BRIEFLY + MAX(deadline->time - anchor->time, 0) / DRIFT;
	deadline->written = event->time;
	delay_begin(&deadline->delay, vcpu, deadline->time);
}

void timers_exit(struct target *target, int64_t now)
{
	if (target->deadline.time < now)
		delay_begin(&target->deadline.delay, target->vcpu, now);
}

/* One that is well past has fired, and the guest need not set another. */
void timers_enter(struct target *target, int64_t now)
{
	if (target->deadline.time < now - target->deadline.margin)
		forget(&target->deadline);
}

bool timer_is_known(const struct interrupts *interrupts, const struct target *target, int64_t now)
{
	return target->deadline.time &&
	       !loss_between(&interrupts->model->loss, target->deadline.written, now);
}

bool timer_is_due(const struct target *target, int64_t now)
{
	return now >= target->deadline.time - target->deadline.margin;
}

struct delay *timer_delay(const struct interrupts *interrupts, struct target *target, int64_t now,
			  uint64_t away)
{
	struct deadline *deadline = &target->deadline;

	return timer_is_known(interrupts, target, now) && deadline->delay.begin <= now &&
			       (uint64_t)deadline->margin <= away / PRECISION
		       ? &deadline->delay
		       : NULL;
}

/* For how long in its open exit the vCPU could not have noticed its timer. */
static uint64_t time_away(const struct model *model, const struct thread *thread, int64_t now)
{
	const uint64_t *spent = thread->spent;
	uint64_t length = now - (thread->last_time ? thread->last_time : model->trace_begin);

	if (thread->last != LAST_EXIT)
		return thread->last == LAST_ENTRY ? 0 : length;
	if (!model->private->has_switches && length > SHORT_EXIT + spent[STATE_POLLING])
		return length;
	return spent[STATE_PREEMPTED] + spent[STATE_ASLEEP] + spent[STATE_UNKNOWN] +
	       spent[STATE_VMM] + (thread->state == STATE_VMM ? now - thread->since : 0);
}

static bool woke_for_another(const struct target *target, const struct raise *timer)
{
	for (unsigned int i = 0; i < target->pending->len; i++) {
		const struct raise *other = target->pending->pdata[i];

		if (other != timer && other->time >= target->entered &&
		    other->time <= target->wake.begin)
			return true;
	}
	return false;
}

void timers_backdate(struct interrupts *interrupts, struct raise *raise)
{
	struct target *target = raise->target;
	const struct model *model = interrupts->model;
	int64_t now = raise->time;
	bool woken = wakeup_is_direct(target);
	uint64_t away = woken ? target->wake.spent[STATE_PREEMPTED]
			      : time_away(model, target->vcpu->thread, now);
	const struct delay *since = NULL;

	if (woken && !woke_for_another(target, raise))
		since = &target->wake;
	else if (away > BRIEFLY)
		since = timer_delay(interrupts, target, now, away);
	/* It had not fired by the time that something else woke the vCPU. */
	if (woken && since && since->begin < target->wake.begin)
		since = &target->wake;
	if (since) {
		delay_fork(&raise->delay, since);
		raise->time = since->begin;
	} else if (away > BRIEFLY) {
		raise->untimed = true;
		if (model_selects_at(model, target->vcpu, now)) {
			interrupts->unplaced_timers++;
			interrupts->longest_unplaced = MAX(interrupts->longest_unplaced, away);
		}
	}
	forget(&target->deadline);
}

static const struct event_spec clock_spec = {
	.name = SCHEMA_EVENT_CLOCK,
	EVENT_FIELDS(struct clock_fields, INTEGER_FIELD(struct clock_fields, counter),
		     INTEGER_FIELD(struct clock_fields, khz)),
};

static const struct event_spec row_spec = {
	.name = SCHEMA_EVENT_VCPU,
	EVENT_FIELDS(struct row_fields, INTEGER_FIELD(struct row_fields, vm_pid),
		     INTEGER_FIELD(struct row_fields, vm_id),
		     INTEGER_FIELD(struct row_fields, vcpu_id),
		     INTEGER_FIELD(struct row_fields, tsc_offset),
		     INTEGER_FIELD(struct row_fields, tsc_ratio),
		     INTEGER_FIELD(struct row_fields, tsc_shift)),
};

static const struct event_spec offset_spec = {
	.name = "kvm_write_tsc_offset",
	EVENT_FIELDS(struct row_fields, INTEGER_FIELD(struct row_fields, vm_pid),
		     INTEGER_FIELD(struct row_fields, vcpu_id),
		     INTEGER_FIELD_NAMED(struct row_fields, tsc_offset, "next_tsc_offset")),
};

static const struct event_spec msr_spec = {
	.name = "kvm_msr",
	EVENT_FIELDS(struct msr_fields, INTEGER_FIELD(struct msr_fields, write),
		     INTEGER_FIELD(struct msr_fields, ecx), INTEGER_FIELD(struct msr_fields, data)),
};

void timers_start(struct interrupts *interrupts)
{
	interrupts_subscribe(interrupts, &clock_spec, on_clock);
	interrupts_subscribe(interrupts, &row_spec, on_row);
	interrupts_subscribe(interrupts, &offset_spec, on_offset);
	interrupts_subscribe(interrupts, &msr_spec, on_msr);
}
