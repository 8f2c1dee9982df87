/* SPDX-License-Identifier: GPL-2.0-only */
/* The periods in which each vCPU's TSC offset held, and those in which it is unknown. */
#ifndef LTTNG_KVM_ANALYSIS_TIMESYNC_H
#define LTTNG_KVM_ANALYSIS_TIMESYNC_H

#include "analysis/analysis.h"
#include "analysis/result.h"

struct timesync_row {
	struct owner owner;
	struct period period;
	/* A guest's TSC is (the host's * tsc_ratio >> tsc_shift) + tsc_offset. */
	struct optional_uint tsc_offset, tsc_ratio, tsc_shift;
	const char *offset, *ratio; /* the same for people: signed, a fraction, or "unknown" */
	const char *source; /* how the offset is known, or why it is not */
};

struct timesync_result {
	struct result common; /* rows of struct timesync_row */
	uint64_t khz; /* of the host's counter; 0 if there is a `clock_problem` */
	uint32_t anchors; /* statedumps that tie the counter to the trace's time */
	const char *clock_problem;
};

extern const struct analysis_type timesync_analysis;

/* The pass must have no filter, as any event can tell an offset. `rows` selects among the rows. */
struct analysis *timesync_add(struct pass *pass, const struct filter *rows);
/* Warns of a `clock_problem`. */
struct timesync_result *timesync_result(struct analysis *timesync);

#endif
