// SPDX-License-Identifier: GPL-2.0-only
#include "fault.h"
#include "probes/lttng/event_type.h"
#include "probes/lttng/provider.h"

/* Each provider's events are a slice of this array. There is a proxy for each event type. */
static const struct lttng_kernel_event_desc *lkvm_provider_events[LKVM_NR_PROXIES];
static unsigned int lkvm_provider_nr_events;

int lkvm_provider_register(struct lkvm_provider *provider)
{
	int error;

	provider->desc.provider_name = provider->name;
	error = lkvm_fallible(-EEXIST, lttng_kernel_probe_register(&provider->desc));
	provider->registered = !error;
	return error;
}

void lkvm_provider_unregister(struct lkvm_provider *provider)
{
	if (provider->registered)
		lttng_kernel_probe_unregister(&provider->desc);
	provider->registered = false;
}

void lkvm_provider_add_events(struct lkvm_provider *provider)
{
	struct lkvm_event_type *type;

	if (WARN_ON(provider->registered || provider->desc.nr_events))
		return;
	provider->desc.event_desc = lkvm_provider_events + lkvm_provider_nr_events;
	list_for_each_entry(type, &lkvm_event_types, node) {
		if (!str_has_prefix(type->name, provider->name))
			continue;
		type->desc.probe_desc = &provider->desc;
		type->class.probe_desc = &provider->desc;
		lkvm_provider_events[lkvm_provider_nr_events++] = &type->desc;
		provider->desc.nr_events++;
	}
}
