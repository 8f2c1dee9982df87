/* SPDX-License-Identifier: GPL-2.0-only */
/* A provider is a named group of event types, which LTTng registers as one. */
#ifndef LTTNG_KVM_PROBES_LTTNG_PROVIDER_H
#define LTTNG_KVM_PROBES_LTTNG_PROVIDER_H

#include "compat/lttng.h"

struct lkvm_provider {
	const char *name;
	bool registered;
	struct lttng_kernel_probe_desc desc;
};

/* Returns LTTng's error, which is -EEXIST if another module has a provider of this name. */
int lkvm_provider_register(struct lkvm_provider *provider);
/* Does nothing if the provider isn't registered. */
void lkvm_provider_unregister(struct lkvm_provider *provider);

/*
 * Gives the provider every event type whose name starts with its own. Called at most once for a
 * provider, and while it is unregistered: LTTng reads the events only at registration.
 */
void lkvm_provider_add_events(struct lkvm_provider *provider);

#endif
