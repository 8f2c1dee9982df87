// SPDX-License-Identifier: GPL-2.0-only
#include <linux/mm.h>
#include <linux/module.h>

#include "probes/catalog.h"
#include "probes/event_tables.h"
#include "probes/span.h"

struct catalog catalog = { .events = LIST_HEAD_INIT(catalog.events) };
static bool built;

/* kvm_exit goes in a pass of its own, first, so that its tables get the fixed names. */
struct pass {
	bool exit;
	int error;
};

static void add_call(struct trace_event_call *call, struct pass *pass)
{
	struct kvm_event *event;

	if (pass->error || !kvm_event_system(call) ||
	    pass->exit != !strcmp(trace_event_name(call), "kvm_exit"))
		return;
	event = kvm_event_create(call, span_type);
	if (event == ERR_PTR(-ENOMEM)) {
		pass->error = -ENOMEM;
	} else if (IS_ERR(event)) {
		pr_warn("can't offer %s: error %ld\n", trace_event_name(call), PTR_ERR(event));
	} else {
		list_add_tail(&event->node, &catalog.events);
		if (event->role != ROLE_OTHER)
			catalog.by_role[event->role] = event;
		pass->error = event_tables_add(&catalog.tables, event, call->print_fmt);
	}
}

static void add_built_in(struct tracepoint *tracepoint, void *argument)
{
	struct trace_event_file *file;
	struct pass *pass = argument;

	if (pass->exit != !strcmp(tracepoint->name, "kvm_exit"))
		return;
	file = trace_get_event_file(NULL, "kvm", tracepoint->name);
	if (IS_ENABLED(CONFIG_X86) && IS_ERR(file))
		file = trace_get_event_file(NULL, "kvmmmu", tracepoint->name);
	if (IS_ERR(file))
		return;
	add_call(file->event_call, pass);
	trace_put_event_file(file);
}

static int add_events(struct module *kvm, bool exit)
{
	struct pass pass = { .exit = exit };
	unsigned int i;

	if (!kvm)
		for_each_kernel_tracepoint(add_built_in, &pass);
	for (i = 0; kvm && i < kvm->num_trace_events; i++)
		add_call(kvm->trace_events[i], &pass);
	return pass.error;
}

static int name_reasons(void)
{
	struct kvm_event *exit = catalog.by_role[ROLE_EXIT];
	const struct trace_enum_map *reasons;
	int error;

	if (!exit)
		return 0;
	error = event_tables_finish(&catalog.tables, exit->type, span_type, &reasons);
	if (error || !reasons)
		return error;
	catalog.reason_names = event_enumeration_create(reasons);
	if (!catalog.reason_names)
		return -ENOMEM;
	event_type_name_reasons(exit->type, catalog.reason_names);
	event_type_name_reasons(span_type, catalog.reason_names);
	return 0;
}

int catalog_build(struct module *kvm)
{
	int error = add_events(kvm, true) ?: add_events(kvm, false) ?: name_reasons();

	if (!error && list_empty(&catalog.events))
		error = -ENOENT;
	if (error)
		catalog_destroy();
	else
		smp_store_release(&built, true);
	return error;
}

bool catalog_is_built(void)
{
	return smp_load_acquire(&built);
}

void catalog_destroy(void)
{
	struct kvm_event *event, *next;

	kvfree(catalog.reason_names);
	catalog.reason_names = NULL;
	trace_enum_set_deinit(&catalog.tables);
	list_for_each_entry_safe(event, next, &catalog.events, node) {
		list_del(&event->node);
		kvm_event_destroy(event);
	}
	memset(catalog.by_role, 0, sizeof(catalog.by_role));
}
