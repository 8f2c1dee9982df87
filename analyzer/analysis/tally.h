/* SPDX-License-Identifier: GPL-2.0-only */
/* What a report has counted in one trace: shared by the counting and the document. */
#ifndef LTTNG_KVM_ANALYSIS_TALLY_H
#define LTTNG_KVM_ANALYSIS_TALLY_H

#include "analysis/report.h"
#include "base/histogram.h"

#define TALLY_CACHE 1024

enum access {
	ACCESS_NONE,
	ACCESS_READ,
	ACCESS_WRITE,
	ACCESS_HYPER_V,
	ACCESS_OTHERS
};

struct tally_key {
	uint64_t id;
	uint32_t group; /* a pid, a vCPU's index, or 0 */
	uint32_t access;
};

struct tally {
	struct tally_key key;
	uint64_t count;
	uint64_t polling, asleep, explained; /* the last is the time whose states are known */
	struct histogram durations;
};

struct report {
	struct model *model;
	struct report_options options;
	GHashTable *tallies; /* a set of struct tally */
	GHashTable *ids; /* a set of struct tally_key, with no group */
	struct tally *cache[TALLY_CACHE];
	GHashTable *sources; /* event class -> where its id is */
	GArray *pending; /* by vCPU: the access that its open exit will time */
};

#endif
