/* SPDX-License-Identifier: GPL-2.0-only */
/* Where each vCPU's time went. */
#ifndef LTTNG_KVM_ANALYSIS_VCPUS_H
#define LTTNG_KVM_ANALYSIS_VCPUS_H

#include "analysis/analysis.h"
#include "analysis/result.h"

/* A task that had the CPU while a vCPU waited for it. */
struct vcpus_task {
	int32_t tid; /* 0: the idle task; -1: others, past the limit */
	const char *name;
	uint64_t ns;
};

struct vcpus_row {
	struct owner owner;
	uint64_t total_ns;
	uint64_t spent[NR_STATES];
	double percent[NR_STATES];
	GArray *preempted_by; /* struct vcpus_task, longest first */
};

extern const struct analysis_type vcpus_analysis;

struct analysis *vcpus_add(struct pass *pass);
/* Rows of struct vcpus_row. `missing` has the events without which some states look the same. */
struct result *vcpus_result(struct analysis *vcpus);

#endif
