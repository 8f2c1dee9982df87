/* SPDX-License-Identifier: GPL-2.0-only */
/* Where each vCPU's time went. */
#ifndef LTTNG_KVM_ANALYSIS_VCPUS_H
#define LTTNG_KVM_ANALYSIS_VCPUS_H

#include "analysis/analysis.h"
#include "analysis/waiting.h"

struct vcpus_row {
	struct owner owner;
	uint64_t total_ns;
	uint64_t spent[NR_STATES];
	double percent[NR_STATES];
	struct optional_uint blocked_ns; /* the part of its sleep that was not a halt */
	struct waiting waiting;
	double blocked_percent, throttled_percent;
	/* The exit that it was held up in when the trace ended. An idle vCPU's halt is none. */
	bool open;
	const char *open_exit; /* NULL too if that began before the recording */
	struct optional_uint open_ns;
};

extern const struct analysis_type vcpus_analysis;

struct analysis *vcpus_add(struct pass *pass);
/* Rows of struct vcpus_row. `missing` has the events without which some states look the same. */
struct result *vcpus_result(struct analysis *vcpus);

#endif
