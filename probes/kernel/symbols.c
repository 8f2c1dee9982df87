// SPDX-License-Identifier: GPL-2.0-only
#include "compat/lttng.h"
#include "fault.h"
#include "probes/kernel/symbols.h"

struct search {
	struct notifier_block notifier;
	const char *name;
	struct module *found;
};

static int lkvm_symbols_match_module(struct notifier_block *notifier, unsigned long action,
				     void *data)
{
	struct search *search = container_of(notifier, struct search, notifier);
	struct module *module = ((struct tp_module *)data)->mod;

	/* Live modules only: one whose init fails is freed, whoever has a reference to it. */
	if (action == MODULE_STATE_COMING && !search->found &&
	    !strcmp(module->name, search->name) && READ_ONCE(module->state) == MODULE_STATE_LIVE &&
	    try_module_get(module))
		search->found = module;
	return NOTIFY_OK;
}

struct module *lkvm_module_get(const char *name)
{
	struct search search = { .notifier.notifier_call = lkvm_symbols_match_module,
				 .name = name };

	/* A new notifier is told of every module that is there already. */
	if (!lkvm_fallible(-ENOMEM, register_tracepoint_module_notifier(&search.notifier)))
		unregister_tracepoint_module_notifier(&search.notifier);
	return search.found;
}

struct tracepoint *lkvm_module_tracepoint(struct module *module, const char *name)
{
	unsigned int i;

	for (i = 0; i < module->num_tracepoints; i++) {
		struct tracepoint *tracepoint = tracepoint_ptr_deref(&module->tracepoints_ptrs[i]);

		if (!strcmp(tracepoint->name, name))
			return tracepoint;
	}
	return NULL;
}

void *lkvm_symbol_address(const char *module, const char *name)
{
	char full_name[128];

	snprintf(full_name, sizeof(full_name), "%s%s%s", module ?: "", module ? ":" : "", name);
	return (void *)wrapper_kallsyms_lookup_name(full_name);
}
