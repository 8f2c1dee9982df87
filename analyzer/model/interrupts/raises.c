// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reads the events of interrupts, and works out each one's source and vCPU. KVM names the vCPU's
 * id but not its VM. That is taken from the sender, if it works for one; else from the vCPU that
 * the sender goes on to wake; else from the injection, in pending.c.
 */
#include "model/interrupts/private.h"

/* The most time between two events of one call, such as a raise and the wake-up that it causes. */
#define SAME_CALL 200000
/* An announcement names its interrupt, so it can be trusted for longer. */
#define SAME_BURST (NS_PER_SECOND / 100)

struct report_fields {
	const struct field *values[IRQ_EVENT_FIELDS];
	const struct field *tid, *pid, *target_pid, *target_vm_id;
};

/* The subscription to one of irq_events[]. */
struct irq_listener {
	struct interrupts *interrupts;
	const struct irq_event *type;
	struct field_spec fields[IRQ_EVENT_FIELDS + 5];
	struct event_spec spec;
};

static struct cpu_context *context_of(struct interrupts *interrupts, const struct event *event)
{
	unsigned int slot = event->cpu >= 0 && event->cpu < MAX_CPUS ? event->cpu + 1 : 0;
	GPtrArray *cpus = interrupts->cpus;

	if (slot >= cpus->len)
		g_ptr_array_set_size(cpus, (int)slot + 1);
	if (!cpus->pdata[slot])
		cpus->pdata[slot] = g_new0(struct cpu_context, 1);
	return cpus->pdata[slot];
}

/* The raise that was this CPU's latest, if it is still pending and was not one with another. */
static struct raise *latest_raise(struct interrupts *interrupts, const struct cpu_context *context)
{
	const struct latest_raise *latest = &context->latest;
	struct raise *raise = latest->target ? pending_find(latest->target, latest->number) : NULL;

	for (const GList *l = interrupts->loose.tail; l && !raise && !latest->target; l = l->prev) {
		struct raise *each = l->data;

		if (each->time < latest->time)
			break;
		if (!each->target && each->time == latest->time && each->number == latest->number)
			raise = each;
	}
	return raise;
}

static const struct vcpu *find_vcpu(struct interrupts *interrupts, const struct sender *sender,
				    const struct irq_report *report, const struct report_fields *f,
				    const struct event *event, const struct vcpu **of_vm)
{
	struct model *model = interrupts->model;
	int32_t pid = (int32_t)event_integer(event, f->target_pid);
	uint32_t id = report->vcpu_id;
	const struct vcpu *vcpu = sender->vcpu;

	if (pid)
		return vcpu_find(interrupts, pid, event_integer(event, f->target_vm_id), id,
				 event->time, of_vm);
	if (vcpu && vcpu->id == id)
		return vcpu;
	if (sender->vm_pid) {
		vcpu = vcpu_find(interrupts, sender->vm_pid, vcpu ? vcpu->vm->id : 0, id,
				 event->time, of_vm);
		if (vcpu || *of_vm || sender->vcpu)
			return vcpu;
	}
	/* The rows list every vCPU of the host, so there may be only one that it can be for. */
	return model->private->has_rows ? vcpu_find(interrupts, 0, 0, id, event->time, of_vm)
					: NULL;
}

/* Before schema 2 a trace doesn't say when an event was armed, and a guest may send no IPI. */
static bool shows_ipis(const struct interrupts *interrupts, int64_t now)
{
	const struct arming *ipis = interrupts->ipis;

	return armed_since(ipis, now) ||
	       (ipis && !ipis->nr_stops && !interrupts->model->private->has_counts);
}

/* For a vector that no event has announced. The I/O APIC's event is still to come. */
static unsigned int infer_source(const struct interrupts *interrupts, const struct target *target,
				 const struct sender *sender, const struct irq_report *report,
				 int64_t now)
{
	bool is_vector = IRQ_CLASS(report->number) == IRQ_VECTOR;
	unsigned int known = is_vector ? target->sources[report->number] : SOURCE_UNKNOWN;

	if (IRQ_CLASS(report->number) > IRQ_APIC_MODE || report->is_level_triggered ||
	    !sender->vcpu || sender->vcpu->thread->mode == STATE_VMM)
		return known;
	if (sender->vcpu == target->vcpu && is_vector && target->halted && known < SOURCE_MSI)
		return SOURCE_TIMER;
	if (known)
		return known;
	/* A hypercall sends IPIs with no event of the APIC's. */
	if (sender->vcpu != target->vcpu)
		return SOURCE_IPI;
	return is_vector && shows_ipis(interrupts, now) ? SOURCE_TIMER : SOURCE_UNKNOWN;
}

static unsigned int take_announcement(struct cpu_context *context, const struct sender *sender,
				      const struct irq_report *report, int64_t now)
{
	struct irq_report *announced = &context->announced;
	unsigned int source = announced->source;
	bool fits =
		announced->number == report->number ||
		(announced->number == IRQ_ANY_NUMBER && sender->vcpu &&
		 sender->vcpu->id == report->vcpu_id && now - context->announced_at < SAME_CALL);

	if (!fits || context->announced_by != sender->tid ||
	    now - context->announced_at > SAME_BURST)
		source = SOURCE_UNKNOWN;
	/* Only an IPI goes to many vCPUs. */
	if (source != SOURCE_IPI)
		announced->source = SOURCE_UNKNOWN;
	return source;
}

static void note_source(struct raise *raise, unsigned int source)
{
	raise->source = source;
	if (raise->target && IRQ_CLASS(raise->number) == IRQ_VECTOR)
		raise->target->sources[raise->number] = source;
}

static struct raise *raise_create(const struct irq_report *report, const struct sender *sender,
				  int64_t now)
{
	struct raise *raise = g_new(struct raise, 1);

	*raise = (struct raise){ .number = report->number,
				 .vcpu_id = report->vcpu_id,
				 .source = report->source,
				 .time = now,
				 .sender = sender->comm };
	return raise;
}

/* With no event for its delivery, one that finds its vCPU in the guest has nothing to wait for. */
static void deliver_if_running(struct interrupts *interrupts, struct raise *raise, int64_t now)
{
	const struct thread *thread = raise->target ? raise->target->vcpu->thread : NULL;

	if (thread && thread->mode == STATE_GUEST)
		raise_deliver(interrupts, raise, now);
}

static void take_raise(struct interrupts *interrupts, struct cpu_context *context,
		       const struct irq_report *report, const struct sender *sender,
		       const struct vcpu *vcpu, const struct vcpu *of_vm, int64_t now)
{
	struct target *target = vcpu ? target_of(interrupts, vcpu) : NULL;
	struct raise *raise = raise_create(report, sender, now);

	raise->source = report->source ?: take_announcement(context, sender, report, now);
	context->latest = (struct latest_raise){ now, report->number, target };
	if (!target) {
		raise->of_vm = of_vm;
		pending_loosen(interrupts, raise);
		return;
	}
	raise->source = raise->source ?: infer_source(interrupts, target, sender, report, now);
	raise = pending_add(interrupts, target, raise);
	if (!raise)
		return;
	note_source(raise, raise->source);
	if (raise->source == SOURCE_TIMER) {
		raise->sender = (struct comm){};
		if (sender->vcpu == vcpu)
			timers_backdate(interrupts, raise);
	}
	/* One VM's thread can signal another's irqfd. */
	if (raise->source == SOURCE_MSI || (!raise->source && sender->vcpu != vcpu))
		pending_loosen(interrupts, raise);
	if (IRQ_CLASS(raise->number) >= IRQ_INTID)
		deliver_if_running(interrupts, raise, now);
}

/*
 * arm64 reports a timer's level whenever its vCPU gets a CPU, and not when the guest lowers it. So
 * a high level is a new interrupt if the timer's own handler reports it, if the last level was low,
 * or if it ends a halt.
 */
static void take_timer_level(struct interrupts *interrupts, struct cpu_context *context,
			     const struct irq_report *report, const struct sender *sender,
			     const struct report_fields *f, const struct event *event)
{
	const struct vcpu *vcpu = sender->vcpu, *of_vm = NULL;
	uint32_t bit = 1U << (report->number % 32);
	struct target *target;
	bool is_new;

	if (!sender->tid) {
		vcpu = sender_running(interrupts->model, event).vcpu;
		/* The handler runs just after the exit. An hrtimer can interrupt any other vCPU
		 * too. */
		if (vcpu && (vcpu->thread->last != LAST_EXIT ||
			     !irq_causes_exit(model_reason_name(interrupts->model,
								vcpu->thread->exit.reason))))
			vcpu = NULL;
	}
	if (!vcpu || vcpu->id != report->vcpu_id)
		vcpu = find_vcpu(interrupts, sender, report, f, event, &of_vm);
	target = vcpu ? target_of(interrupts, vcpu) : NULL;
	is_new = !sender->tid || (target && !pending_find(target, report->number) &&
				  (!(target->timers_high & bit) || target->halted));
	if (report->step == IRQ_TIMER_HIGH && is_new)
		take_raise(interrupts, context, report, sender, vcpu, of_vm, event->time);
	if (target)
		target->timers_high = report->step == IRQ_TIMER_HIGH ? target->timers_high | bit
								     : target->timers_high & ~bit;
	interrupts->timer_numbers |= bit;
}

/* The GIC repeats what a timer's own event has said. */
static bool repeats_timer(const struct interrupts *interrupts, const struct irq_report *report)
{
	return IRQ_CLASS(report->number) == IRQ_INTID && report->vcpu_id != IRQ_ANY_VCPU &&
	       interrupts->timer_numbers & (1U << (report->number % 32));
}

/* For the events that say more of the raise just before them. */
static void amend_raise(struct interrupts *interrupts, struct cpu_context *context,
			const struct irq_report *report, int64_t now)
{
	struct raise *raise;

	if (context->latest.number != report->number || now - context->latest.time > SAME_BURST)
		return;
	raise = latest_raise(interrupts, context);
	if (report->step == IRQ_ROUTED) {
		if (raise)
			note_source(raise, report->source);
		else if (context->latest.target && IRQ_CLASS(report->number) == IRQ_VECTOR)
			context->latest.target->sources[report->number] = report->source;
		context->latest.time = 0;
	} else if (raise) {
		interrupts->posted++;
		raise->posted = true;
		deliver_if_running(interrupts, raise, now);
	}
}

static void on_report(void *data, const void *fields, const struct event *event, struct vcpu *vcpu,
		      const struct vm_exit *inside)
{
	const struct irq_listener *listener = data;
	struct interrupts *interrupts = listener->interrupts;
	struct cpu_context *context = context_of(interrupts, event);
	const struct report_fields *f = fields;
	uint64_t values[IRQ_EVENT_FIELDS];
	const struct vcpu *to, *of_vm = NULL;
	struct irq_report report;
	struct sender sender;

	for (int i = 0; i < IRQ_EVENT_FIELDS; i++)
		values[i] = event_integer(event, f->values[i]);
	report = listener->type->decode(values);
	switch (report.step) {
	case IRQ_IGNORED:
		break;
	case IRQ_INJECTED:
		if (vcpu)
			pending_inject(interrupts, target_of(interrupts, vcpu), report.number,
				       event->time);
		break;
	case IRQ_POSTED:
	case IRQ_ROUTED:
		amend_raise(interrupts, context, &report, event->time);
		break;
	case IRQ_ANNOUNCED:
		context->announced = report;
		context->announced_at = event->time;
		context->announced_by =
			(int32_t)event_integer(event, f->tid)
				?: sender_of(interrupts->model, event, f->tid, f->pid).tid;
		break;
	case IRQ_RAISED:
		if (repeats_timer(interrupts, &report))
			break;
		sender = sender_of(interrupts->model, event, f->tid, f->pid);
		to = find_vcpu(interrupts, &sender, &report, f, event, &of_vm);
		take_raise(interrupts, context, &report, &sender, to, of_vm, event->time);
		break;
	case IRQ_TIMER_HIGH:
	case IRQ_TIMER_LOW:
		sender = sender_of(interrupts->model, event, f->tid, f->pid);
		take_timer_level(interrupts, context, &report, &sender, f, event);
		break;
	}
}

void raises_see_waking(struct interrupts *interrupts, struct target *target,
		       const struct event *event)
{
	struct cpu_context *context = context_of(interrupts, event);
	struct latest_raise *latest = &context->latest;
	const struct vcpu *vcpu = target->vcpu;
	struct raise *raise;

	if (latest->target || event->time - latest->time > SAME_CALL ||
	    cpu_get(interrupts->model, event->cpu)->switched > latest->time)
		return;
	raise = latest_raise(interrupts, context);
	if (!raise || (raise->vcpu_id != vcpu->id && raise->vcpu_id != IRQ_ANY_VCPU) ||
	    (raise->of_vm && raise->of_vm->vm != vcpu->vm))
		return;
	latest->target = target;
	pending_add(interrupts, target, raise);
}

static bool accepts(void *data, const void *fields)
{
	const struct irq_listener *listener = data;
	struct interrupts *interrupts = listener->interrupts;
	GHashTable *declared = interrupts->model->private->declared;

	interrupts->accepts = g_hash_table_lookup(declared, "kvm_apic_accept_irq");
	interrupts->injections = g_hash_table_lookup(declared, "kvm_inj_virq");
	interrupts->posts = g_hash_table_lookup(declared, "kvm_apicv_accept_irq");
	interrupts->ipis = g_hash_table_lookup(declared, "kvm_apic_ipi");
	return true;
}

static void listen_to(struct interrupts *interrupts, const struct irq_event *type)
{
	struct irq_listener *listener = g_new(struct irq_listener, 1);
	struct field_spec *more = listener->fields + 4;

	*listener = (struct irq_listener){
		.interrupts = interrupts,
		.type = type,
		.fields = { INTEGER_FIELD_NAMED(struct report_fields, tid, SCHEMA_FIELD_VM_TID),
			    INTEGER_FIELD_NAMED(struct report_fields, pid, SCHEMA_FIELD_VM_PID),
			    INTEGER_FIELD(struct report_fields, target_pid),
			    INTEGER_FIELD(struct report_fields, target_vm_id) },
		.spec = { type->name, sizeof(struct report_fields), listener->fields },
	};
	for (size_t i = 0; i < IRQ_EVENT_FIELDS; i++)
		more[i] = (struct field_spec){ type->fields[i], FIELD_INTEGER,
					       offsetof(struct report_fields, values) +
						       i * sizeof(const struct field *) };
	g_ptr_array_add(interrupts->listeners, listener);
	model_subscribe(interrupts->model, &(struct subscription){ .spec = &listener->spec,
								   .data = listener,
								   .unfiltered = true,
								   .accepts = accepts,
								   .event = on_report });
}

void raises_start(struct interrupts *interrupts)
{
	for (const struct irq_event *type = irq_events; type->name; type++)
		listen_to(interrupts, type);
}
