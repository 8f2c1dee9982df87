/* SPDX-License-Identifier: GPL-2.0-only */
/* All that we know of this kernel's KVM. It is built once, and then never changes. */
#ifndef LTTNG_KVM_PROBES_CATALOG_H
#define LTTNG_KVM_PROBES_CATALOG_H

#include "probes/kvm_event.h"

struct catalog {
	struct list_head events;
	struct kvm_event *by_role[ROLE_OTHER]; /* NULL where this kernel has none */
	struct trace_enum_set tables;
	struct lttng_kernel_enum_desc *reason_names;
};

/* Read it only after catalog_is_built(), or from something that was armed. */
extern struct catalog catalog;

#define for_each_kvm_event(event) list_for_each_entry(event, &catalog.events, node)

/* `kvm` is live and pinned, or NULL if it is built in. A failure leaves nothing behind. */
int catalog_build(struct module *kvm);
bool catalog_is_built(void);
void catalog_destroy(void);

#endif
