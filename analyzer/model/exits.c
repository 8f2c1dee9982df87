// SPDX-License-Identifier: GPL-2.0-only
/* Pairs each exit with the same thread's next entry. */
#include "model/private.h"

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
	stall_end(model, thread);
	deliver(model, &thread->exit);
}

static void on_entry(struct model *model, const void *fields, const struct event *event,
		     struct thread *thread)
{
	bool trusted = model_trusts(model, thread->last_time, event->time);

	if (G_UNLIKELY(event->time < thread->last_time))
		return;
	/*
	 * `lttng start` enables events one by one, so a trace can have entries well before its
	 * first exit. Two entries in a row from that time don't mean that an exit was missed.
	 */
	if (thread->last == LAST_ENTRY && thread->last_time < model->private->first_exit) {
		thread->state = STATE_UNKNOWN;
		trusted = false;
	}
	state_enter(model, thread, event->time, STATE_GUEST);
	/* Two entries in a row mean an unseen exit, unless a span records it. */
	if (thread->last == LAST_ENTRY && trusted && !model->private->has_spans &&
	    is_selected(model, thread->vcpu, event->time))
		thread->vcpu->unseen++;
	exit_close(model, thread, trusted, event->time - thread->last_time);
	thread->last = LAST_ENTRY;
	thread->last_time = event->time;
}

static void bind_entry(struct model *model, struct binding *b, const struct event_class *class)
{
	model->private->has_entries = true;
	/* Only our module's entry has a true vcpu_id. The stock probe's holds garbage. */
	if (event_class_field(class, SCHEMA_FIELD_VM_TID, FIELD_INTEGER))
		b->vcpu_id = event_class_field(class, SCHEMA_FIELD_VCPU_ID, FIELD_INTEGER);
}

const struct handler entry_handler = {
	.spec = { .name = "kvm_entry" },
	.from_vcpu = true,
	.bind = bind_entry,
	.handle = on_entry,
};

struct exit_fields {
	const struct field *reason;
	/* Their names depend on the architecture, so bind_exit() finds them. */
	const struct field *guest_pc, *stock_reason, *stock_isa;
	const struct stock_probe *stock;
};

static void open_exit(struct model *model, const struct exit_fields *f, const struct event *event,
		      struct thread *thread, uint32_t reason)
{
	struct vm_exit exit = {
		.vcpu = thread->vcpu,
		.reason = reason,
		.time = event->time,
		.guest_rip = event_integer(event, f->guest_pc),
	};

	exit.tid = thread->vcpu->tid;
	reasons_classify(model, &exit);
	thread->exit_awaits_span = true;
	model->private->first_exit = MIN(model->private->first_exit, exit.time);
	/*
	 * Streams rotate one by one, so this chunk can hold an exit that is older than an entry in
	 * the previous chunk. It is too late to pair them.
	 */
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
	stall_begin(thread);
	thread->last = LAST_EXIT;
	thread->last_time = event->time;
}

static void on_exit_event(struct model *model, const void *fields, const struct event *event,
			  struct thread *thread)
{
	const struct exit_fields *f = fields;

	open_exit(model, f, event, thread, event_integer(event, f->reason));
}

static void on_stock_exit(struct model *model, const void *fields, const struct event *event,
			  struct thread *thread)
{
	const struct exit_fields *f = fields;
	uint64_t isa = event_integer(event, f->stock_isa);

	model->private->stock_isa = isa;
	open_exit(model, f, event, thread,
		  f->stock->reason(isa, event_integer(event, f->stock_reason)));
}

static void bind_exit(struct model *model, struct binding *b, const struct event_class *class)
{
	struct exit_fields *f = b->fields;

	b->vcpu_id = event_class_field(class, SCHEMA_FIELD_VCPU_ID, FIELD_INTEGER);
	reasons_learn(model, class);
	f->guest_pc = arch_pc_field(class);
	f->stock = arch_stock_probe(class);
	if (!f->stock)
		return;
	f->stock_reason = event_class_field(class, f->stock->reason_field, FIELD_INTEGER);
	f->stock_isa = event_class_field(class, f->stock->isa_field, FIELD_INTEGER);
	model->private->stock = f->stock;
	b->handle = on_stock_exit;
}

const struct handler exit_handler = {
	.spec = {
		.name = "kvm_exit",
		EVENT_FIELDS(struct exit_fields,
			     INTEGER_FIELD(struct exit_fields, reason)),
	},
	.from_vcpu = true,
	.bind = bind_exit,
	.handle = on_exit_event,
};

struct span_fields {
	const struct field *reason, *guest_rip, *duration_ns, *runnable_us;
};

/*
 * A span is an exit that the module timed itself, written as it ends. Loss around it doesn't
 * matter. If the trace has the exit's own event too, the exit is counted once, and the span only
 * times it when entries were not recorded.
 */
static void on_span(struct model *model, const void *fields, const struct event *event,
		    struct thread *thread)
{
	const struct span_fields *f = fields;
	uint64_t duration = event_integer(event, f->duration_ns);
	bool sane = duration <= (uint64_t)event->time;
	struct vm_exit exit = {
		.vcpu = thread->vcpu,
		.reason = event_integer(event, f->reason),
		.time = event->time - (sane ? (int64_t)duration : 0),
		.timed = sane,
		.duration = sane ? duration : 0,
		.guest_rip = event_integer(event, f->guest_rip),
	};

	exit.tid = thread->vcpu->tid;
	reasons_classify(model, &exit);
	stall_of_span(thread, &exit, event, f->runnable_us);
	if (!thread->exit_awaits_span || thread->exit.reason != exit.reason)
		deliver(model, &exit);
	else if (!model->private->has_entries)
		exit_close(model, thread, sane, duration);
	thread->exit_awaits_span = false;
}

static void bind_span(struct model *model, struct binding *b, const struct event_class *class)
{
	model->private->has_spans = true;
	b->vcpu_id = event_class_field(class, SCHEMA_FIELD_VCPU_ID, FIELD_INTEGER);
	reasons_learn(model, class);
}

const struct handler span_handler = {
	.spec = {
		.name = SCHEMA_EVENT_SPAN,
		EVENT_FIELDS(struct span_fields,
			     INTEGER_FIELD(struct span_fields, reason),
			     INTEGER_FIELD(struct span_fields, guest_rip),
			     INTEGER_FIELD(struct span_fields, runnable_us),
			     INTEGER_FIELD(struct span_fields, duration_ns)),
	},
	.from_vcpu = true,
	.bind = bind_span,
	.handle = on_span,
};
