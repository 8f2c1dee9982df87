/* SPDX-License-Identifier: GPL-2.0-only */
/* What an architecture's typed probes, in typed_ARCH.c, supply and use. */
#ifndef LTTNG_KVM_PROBES_BACKENDS_TYPED_H
#define LTTNG_KVM_PROBES_BACKENDS_TYPED_H

#include "probes/consumers/consumers.h"
#include "probes/kvm/catalog.h"
#include "probes/kvm/current_vcpu.h"

#define LKVM_TYPED_MAX_FIELDS 8

struct lkvm_typed_probe {
	/* Its first parameter is the event's struct lkvm_proxy, and the tracepoint's follow. */
	void *function;
	unsigned int nr_arguments;
	/* The kernel's fields, as the probe writes them. */
	struct lkvm_typed_field {
		const char *name;
		unsigned int size;
	} fields[LKVM_TYPED_MAX_FIELDS];
};

#define LKVM_TYPED_FIELD(record, member)                                     \
	{                                                                    \
		.name = #member, .size = sizeof_field(struct record, member) \
	}

struct lkvm_typed_probes {
	struct lkvm_typed_probe entry;
	struct lkvm_typed_probe exit;
	/* Optional. Looks up what the probes need, each time that KVM loads. False if it can't. */
	bool (*prepare)(void);
};

extern const struct lkvm_typed_probes lkvm_typed_probes;

/*
 * Hands a hit to the consumers. `record` holds the kernel's fields, and ends in
 * `char tail[LKVM_HIT_TAIL_SIZE]`. The other arguments set members of struct lkvm_hit.
 */
#define lkvm_typed_consume(record, which, ...)                                             \
	lkvm_consume(lkvm_catalog.by_role[which], (struct lkvm_hit){ .payload = &(record), \
								     .end = (record).tail, \
								     .role = which,        \
								     __VA_ARGS__ })

#endif
