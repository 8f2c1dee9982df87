/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The direct lane: typed probes on entry and exit, which skip perf. They assume a prototype and a
 * list of fields, so they are used only on a kernel that has been seen to match.
 */
#ifndef LTTNG_KVM_PROBES_DIRECT_H
#define LTTNG_KVM_PROBES_DIRECT_H

#include "probes/kvm_event.h"

#define DIRECT_MAX_FIELDS 8

struct direct_probe {
	void *function;
	unsigned int nr_arguments;
	/* The kernel's fields, as the probe writes them. */
	struct direct_field {
		const char *name;
		unsigned int size;
	} fields[DIRECT_MAX_FIELDS];
};

#define DIRECT_FIELD(record, member)                         \
	{                                                    \
#member, sizeof_field(struct record, member) \
	}

int direct_check_parameters(void);
/* Chooses the lane for the KVM that has just gone live. Nothing is armed. */
void direct_choose(void);
bool direct_is_chosen(void);

/* The event is an entry or an exit, and is held. */
int direct_arm(struct kvm_event *event);
void direct_disarm(struct kvm_event *event);

#endif
