/* SPDX-License-Identifier: GPL-2.0-only */
/* The times that a report's rates and shares are taken over. */
#ifndef LTTNG_KVM_ANALYSIS_REPORT_TIMES_H
#define LTTNG_KVM_ANALYSIS_REPORT_TIMES_H

#include "analysis/report.h"

/* Of one trace. */
struct report_times {
	const struct model *model;
	struct intervals unrecorded; /* when it had none of the events that are counted */
	GArray *vcpu_ns; /* uint64_t, by group: how long its vCPUs were followed, added up */
};

struct group_times {
	uint64_t recorded_ns, vcpu_ns;
};

/* A GArray of struct report_times, in the reports' order. */
GArray *report_times_create(struct analysis *const *reports, unsigned int nr_reports);
/* `group` is a VM's or a vCPU's index, as the report was grouped, or else 0. */
struct group_times report_times_of_group(const GArray *times, unsigned int trace,
					 unsigned int group);
/* Of the traces of this host, or of all if it is NULL. Times that they share count once. */
struct group_times report_times_of_host(const GArray *times, const char *hostname);

#endif
