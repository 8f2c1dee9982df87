// SPDX-License-Identifier: GPL-2.0-only
/* Which events the model follows, and which of their fields it reads. */
#include "model/private.h"
#include "kvm/stock.h"

static void on_row(struct model *model, const struct binding *binding, const struct event *event,
		   struct thread *thread)
{
	names_add(model->names, event);
}

/* KVM's events go by their kernel names. A text field starts with $, and "a|b" is a, or else b. */
static const struct role {
	const char *event;
	handler *handle;
	bool from_vcpu;
	const char *arguments[MAX_ARGUMENTS];
} roles[] = {
	{ "kvm_entry", on_entry, true, {} },
	{ "kvm_exit",
	  on_exit_event,
	  true,
	  { "reason|exit_reason", "guest_rip|vcpu_pc|sepc", "isa" } },
	{ SCHEMA_EVENT_SPAN, on_span, true, { "reason", "guest_rip", "duration_ns" } },
	{ "kvm_userspace_exit", on_userspace_exit, true, {} },
	{ "kvm_vcpu_wakeup", on_halt_end, true, { "ns", "waited" } },
	{ "kvm_fpu", on_fpu, false, { "load" } },
	{ "kvm_mmio", NULL, true, {} },
	{ "kvm_fast_mmio", NULL, true, {} },
	{ "kvm_pio", NULL, true, {} },
	{ "kvm_msr", NULL, true, {} },
	{ "kvm_cpuid", NULL, true, {} },
	{ "kvm_hypercall", NULL, true, {} },
	{ "kvm_hv_hypercall", NULL, true, {} },
	{ "kvm_hvc_arm64", NULL, true, {} },
	{ SCHEMA_EVENT_HOST, on_row, false, {} },
	{ SCHEMA_EVENT_ENUM, on_row, false, {} },
	{ SCHEMA_EVENT_ENUM_FIELD, on_row, false, {} },
	{ SCHEMA_EVENT_GAP, on_gap, false, { "$event", "cpu", "error" } },
	{ "sched_switch",
	  on_switch,
	  false,
	  { "prev_tid", "$prev_comm", "prev_state", "next_tid", "$next_comm" } },
	{ "sched_waking", on_waking, false, { "tid", "target_cpu" } },
	{ "sched_wakeup", on_wakeup, false, { "tid", "target_cpu" } },
	{ "sched_migrate_task", on_migrate, false, { "tid", "dest_cpu" } },
	{ "lttng_statedump_process_state", on_task, false, { "tid", "pid", "$name" } },
	{ "sched_process_fork", on_task, false, { "child_tid", "child_pid", "$child_comm" } },
	{ "sched_process_exec", on_exec, false, { "tid", "$filename" } },
	{ "sched_process_exit", on_task_exit, false, { "tid", "$comm" } },
};

static const struct field *find_argument(const struct event_class *class, const char *spec)
{
	g_auto(GStrv) choices = g_strsplit(spec + (spec[0] == '$'), "|", -1);
	const struct field *field = NULL;

	for (char **name = choices; *name && !field; name++)
		field = event_class_field(class, *name,
					  spec[0] == '$' ? FIELD_TEXT : FIELD_INTEGER);
	return field;
}

static const struct field *find_id(const struct event_class *class, const char *ours,
				   const char *context, const char *namespaced)
{
	const struct field *field = event_class_field(class, ours, FIELD_INTEGER);

	if (!field)
		field = event_class_context(class, context, FIELD_INTEGER);
	return field ? field : event_class_context(class, namespaced, FIELD_INTEGER);
}

static void take_role(struct model *model, const struct role *role, const struct event_class *class,
		      struct binding *b)
{
	struct model_private *p = model->private;
	bool is_ours = event_class_field(class, SCHEMA_FIELD_VM_TID, FIELD_INTEGER);

	b->handle = role->handle;
	b->from_vcpu = role->from_vcpu;
	for (int i = 0; i < MAX_ARGUMENTS && role->arguments[i]; i++)
		b->arguments[i] = find_argument(class, role->arguments[i]);
	/* Stock's entry has garbage for an id. */
	if (b->handle == on_exit_event || b->handle == on_span ||
	    (b->handle == on_entry && is_ours))
		b->vcpu_id = event_class_field(class, SCHEMA_FIELD_VCPU_ID, FIELD_INTEGER);
	if (b->handle == on_exit_event || b->handle == on_span)
		reasons_learn(model, class);
	if (stock_is_exit(class)) {
		b->handle = on_stock_exit;
		p->is_stock = true;
	}
	p->has_entries |= b->handle == on_entry;
	p->has_spans |= b->handle == on_span;
	p->has_switches |= b->handle == on_switch;
	p->has_wakeups |= b->handle == on_wakeup;
}

static void clear_listener(void *listener)
{
	g_free(((struct listener *)listener)->fields);
}

static GArray *find_listeners(const struct model_private *p, const struct event_class *class,
			      const char *name)
{
	g_autoptr(GArray) listeners = g_array_new(false, false, sizeof(struct listener));

	g_array_set_clear_func(listeners, clear_listener);
	for (unsigned int i = 0; i < p->observers->len; i++) {
		const struct observer *o = p->observers->pdata[i];

		if (o->event && (!o->wants || o->wants(o->data, class)))
			g_array_append_vals(listeners, &(struct listener){ .observer = o }, 1);
	}
	for (unsigned int i = 0; i < p->subscriptions->len; i++) {
		const struct subscription *s = p->subscriptions->pdata[i];
		struct listener listener = { .subscription = s };

		if (strcmp(s->spec->name, name) != 0)
			continue;
		listener.fields = event_spec_resolve(s->spec, class);
		if (!s->accepts || s->accepts(s->data, listener.fields))
			g_array_append_val(listeners, listener);
		else
			clear_listener(&listener);
	}
	return listeners->len ? g_steal_pointer(&listeners) : NULL;
}

void binding_free(void *binding)
{
	struct binding *b = binding;

	if (b->listeners)
		g_array_unref(b->listeners);
	g_free(b);
}

void *model_bind(void *data, const struct event_class *class)
{
	struct model *model = data;
	struct model_private *p = model->private;
	const char *kvm_name = event_class_kvm_name(class);
	char *name = kvm_name ? g_strconcat("kvm_", kvm_name, NULL) : g_strdup(class->name);
	struct binding b = {
		.pid = find_id(class, SCHEMA_FIELD_VM_PID, "pid", "vpid"),
		.tid = find_id(class, SCHEMA_FIELD_VM_TID, "tid", "vtid"),
	};

	for (size_t i = 0; i < G_N_ELEMENTS(roles); i++)
		if (!strcmp(name, roles[i].event))
			take_role(model, &roles[i], class, &b);
	g_hash_table_add(p->declared, name);
	if (b.handle == on_switch)
		b.tid = b.arguments[0];
	b.listeners = find_listeners(p, class, name);
	if (!b.handle && !b.listeners)
		return NULL;
	g_ptr_array_add(p->bindings, g_memdup2(&b, sizeof(b)));
	return p->bindings->pdata[p->bindings->len - 1];
}
