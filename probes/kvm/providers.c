// SPDX-License-Identifier: GPL-2.0-only
#include "probes/kvm/locks.h"
#include "probes/kvm/providers.h"
#include "probes/lttng/provider.h"

struct claim {
	struct lkvm_provider provider;
	const char *stock_module; /* the one that would hold this name */
	bool has_events;
};

/* Holding a name with no events keeps the stock probe of that name from loading after us. */
static struct claim lkvm_providers[] = {
	{ .provider.name = "kvm", .stock_module = "lttng-probe-kvm", .has_events = true },
	{ .provider.name = "kvm_mmu", .stock_module = "lttng-probe-kvm-x86-mmu" },
	{ .provider.name = "kvm_x86", .stock_module = "lttng-probe-kvm-x86" },
	{ .provider.name = "vmexit", .stock_module = "lttng-probe-vmexit", .has_events = true },
	{ .provider.name = "lttng_kvm", .stock_module = "lttng-probe-kvm", .has_events = true },
};

static int lkvm_providers_claim(struct claim *claim)
{
	int error = lkvm_provider_register(&claim->provider);

	if (error)
		pr_err("LTTng's provider \"%s\" is taken (error %d): stock's %s is loaded. Stop lttng-sessiond, run \"rmmod %s\", and run \"make install\" for the modprobe rule that keeps it out\n",
		       claim->provider.name, error, claim->stock_module, claim->stock_module);
	/* modprobe takes -EEXIST for "loaded already", and would report success. */
	return error ? -EBUSY : 0;
}

int lkvm_providers_init(void)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(lkvm_providers); i++) {
		int error = lkvm_providers_claim(&lkvm_providers[i]);

		if (error) {
			lkvm_providers_exit();
			return error;
		}
	}
	return 0;
}

void lkvm_providers_publish(void)
{
	unsigned int i;

	lockdep_assert_held(&lkvm_catalog_mutex);
	for (i = 0; i < ARRAY_SIZE(lkvm_providers); i++) {
		struct claim *claim = &lkvm_providers[i];

		if (!claim->has_events)
			continue;
		lkvm_provider_unregister(&claim->provider);
		lkvm_provider_add_events(&claim->provider);
		lkvm_providers_claim(claim);
	}
}

void lkvm_providers_exit(void)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(lkvm_providers); i++)
		lkvm_provider_unregister(&lkvm_providers[i].provider);
}
