// SPDX-License-Identifier: GPL-2.0-only
#include "fault.h"
#include "probes/provider.h"
#include "probes/event_type.h"

struct provider {
	const char *name;
	const char *stock_module; /* the one that would hold this name */
	bool has_events;
	bool registered;
	struct lttng_kernel_probe_desc desc;
};

/* Holding a name with no events keeps the stock probe of that name from loading after us. */
static struct provider providers[] = {
	{ .name = "kvm", .stock_module = "lttng-probe-kvm", .has_events = true },
	{ .name = "kvm_mmu", .stock_module = "lttng-probe-kvm-x86-mmu" },
	{ .name = "kvm_x86", .stock_module = "lttng-probe-kvm-x86" },
	{ .name = "vmexit", .stock_module = "lttng-probe-vmexit", .has_events = true },
};

static const struct lttng_kernel_event_desc *offered[NR_OUTLETS];

static int enlist(struct provider *provider)
{
	int error;

	provider->desc.provider_name = provider->name;
	error = fallible(-EEXIST, lttng_kernel_probe_register(&provider->desc));
	provider->registered = !error;
	if (error)
		pr_err("LTTng's provider \"%s\" is taken (error %d): stock's %s is loaded. Stop lttng-sessiond, run \"rmmod %s\", and run \"make install\" for the modprobe rule that keeps it out\n",
		       provider->name, error, provider->stock_module, provider->stock_module);
	/* modprobe takes -EEXIST for "loaded already", and would report success. */
	return error ? -EBUSY : 0;
}

static void withdraw(struct provider *provider)
{
	if (provider->registered)
		lttng_kernel_probe_unregister(&provider->desc);
	provider->registered = false;
}

int provider_init(void)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(providers); i++) {
		int error = enlist(&providers[i]);

		if (error) {
			provider_exit();
			return error;
		}
	}
	return 0;
}

void provider_publish(void)
{
	const struct lttng_kernel_event_desc **next = offered;
	struct provider *provider;
	struct event_type *type;

	for (provider = providers; provider < providers + ARRAY_SIZE(providers); provider++) {
		if (!provider->has_events)
			continue;
		/* LTTng reads a provider's events only when it registers. */
		withdraw(provider);
		provider->desc.event_desc = next;
		list_for_each_entry(type, &event_types, node) {
			if (!str_has_prefix(type->name, provider->name))
				continue;
			type->desc.probe_desc = &provider->desc;
			type->class.probe_desc = &provider->desc;
			*next++ = &type->desc;
			provider->desc.nr_events++;
		}
		enlist(provider);
	}
}

void provider_exit(void)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(providers); i++)
		withdraw(&providers[i]);
}
