/* SPDX-License-Identifier: GPL-2.0-only */
/* Why a vCPU waited for a CPU, as the results of `vcpus` and `slowest` give it. */
#ifndef LTTNG_KVM_ANALYSIS_WAITING_H
#define LTTNG_KVM_ANALYSIS_WAITING_H

#include "analysis/result.h"

/* A task that had the CPU while a vCPU waited for it. */
struct waited_for {
	int32_t tid; /* 0: the idle task; -1: "others", past the limit, or "unknown" */
	struct optional_int pid;
	const char *name;
	const char *vm; /* NULL unless its process is a VM with a name */
	uint64_t ns;
};

/* Both are unknown without the scheduler's events. Otherwise they add up to the time preempted. */
struct waiting {
	struct optional_uint throttled_ns;
	GArray *preempted_by; /* struct waited_for, longest first */
};

/* What the rows of one result can't tell. Start from all zeroes. */
struct doubts {
	GArray *unchecked, *inferred, *undecided, *misplaced; /* the pids of VMs */
};

/* `blame` may be NULL. `total_ns` is the time of which the wait is a part. */
struct waiting waiting_describe(struct result *result, struct model *model, const struct vcpu *vcpu,
				const struct blame *blame, uint64_t total_ns,
				struct doubts *doubts);
/* Gives one warning for each kind of doubt, and frees them. */
void doubts_warn(struct doubts *doubts);
/* Frees them with no warning. */
void doubts_forget(struct doubts *doubts);

#endif
