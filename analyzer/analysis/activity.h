/* SPDX-License-Identifier: GPL-2.0-only */
/* Each VM's exits over time, and its slowest, in memory that doesn't grow with the trace. */
#ifndef LTTNG_KVM_ANALYSIS_ACTIVITY_H
#define LTTNG_KVM_ANALYSIS_ACTIVITY_H

#include "analysis/analysis.h"
#include "analysis/result.h"

#define ACTIVITY_BINS 256
#define ALL_VMS (-1)

/* How many exits of one reason fell in each stretch of time. */
struct activity_row {
	const char *name;
	struct optional_uint
		id; /* unknown in the last row, if that has the rarer reasons together */
	uint64_t counts[ACTIVITY_BINS];
};

struct activity_exit {
	const char *name; /* NULL if it began before the recording */
	int64_t at_ns; /* from the start of the result's period */
	uint64_t duration_ns;
	struct optional_uint stall_ns;
	bool open;
	int32_t pid;
	const char *vm;
	uint32_t vcpu;
	struct optional_uint guest_rip;
	uint64_t spent[NR_STATES];
};

struct activity_result {
	struct result common; /* rows of struct activity_row, commonest first */
	unsigned int nr_bins; /* of `counts` */
	uint64_t bin_ns;
	uint64_t recorded_ns[ACTIVITY_BINS]; /* of each bin; its rate divides by this */
	GArray *slowest; /* struct activity_exit, without halts */
};

extern const struct analysis_type activity_analysis;

struct analysis *activity_add(struct pass *pass);
/* For one VM, or ALL_VMS. It leaves the loss out, as there may be one result for each VM. */
struct activity_result *activity_result(struct analysis *activity, int64_t pid);

#endif
