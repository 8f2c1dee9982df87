/* SPDX-License-Identifier: GPL-2.0-only */
/* How far KASLR slid a guest's kernel, from the addresses at which it exits. */
#ifndef LTTNG_KVM_MODEL_SLIDE_H
#define LTTNG_KVM_MODEL_SLIDE_H

#include "kvm/symbols.h"
#include "model/model.h"

/* A VM's symbols, and a bounded sample of its exits: for each reason, where and how often. */
struct sites;

enum fit_verdict {
	FIT_FOUND,
	FIT_NO_FUNCTIONS, /* the file has no function whose exits are known */
	FIT_UNKNOWN, /* the trace has no such exit, or they fit several slides */
	FIT_DOUBTFUL, /* it has some, and they fit none. They may be in functions that we don't know
		       */
	FIT_REFUTED, /* its halts fit none */
	FIT_TWO_BOOTS,
};

struct fit {
	enum fit_verdict verdict;
	uint64_t slide; /* with FIT_FOUND: the guest's address less the file's */
	uint64_t address; /* with FIT_REFUTED: of the commonest halt */
};

struct sites *sites_create(const struct symbols *symbols);
/* Forgets the exits. */
void sites_clear(struct sites *sites);
void sites_destroy(struct sites *sites);
void sites_note(struct sites *sites, const struct vm_exit *exit);
/* `model` has read those exits, and names their reasons. */
struct fit slide_fit(struct sites *sites, struct model *model);

#endif
