/* SPDX-License-Identifier: GPL-2.0-only */
/* Counts and durations of exits, or of what caused them, by group. */
#ifndef LTTNG_KVM_ANALYSIS_REPORT_H
#define LTTNG_KVM_ANALYSIS_REPORT_H

#include <json.h>

#include "model/model.h"

enum report_event {
	REPORT_VMEXIT,
	REPORT_MMIO,
	REPORT_IOPORT,
	REPORT_MSR,
	REPORT_CPUID,
	REPORT_HYPERCALL
};
enum report_by {
	BY_ALL,
	BY_VM,
	BY_VCPU,
	BY_HOST
};
enum report_sort {
	SORT_COUNT,
	SORT_TIME,
	SORT_MIN,
	SORT_MEAN,
	SORT_P50,
	SORT_P99,
	SORT_MAX,
	SORT_NAME
};

extern const char *const report_event_names[], *const report_by_names[], *const report_sort_names[];

/* All zeroes is the plain exit report. */
struct report_options {
	int event, by, sort;
	bool histogram;
};

/* Observes the model, which must outlive it. */
struct report *report_create(struct model *model, const struct report_options *options);
void report_destroy(struct report *report);
/* Forgets what was counted, for a view that shows one interval at a time. */
void report_reset(struct report *report);
/* After reading: fails, naming them, if the trace lacks the events that this report needs. */
bool report_check(const struct report *report, GError **err);

/*
 * One document for reports made with the same options. It has begin_ns, end_ns, duration_ns and
 * unseen. A row has name, id, halt, count, timed, count_percent, time_percent, total_ns, min_ns,
 * mean_ns, p50_ns, p99_ns and max_ns; by group host, pid, vm, vcpu and tid; and if asked for,
 * histogram: [{from_ns, to_ns, count}].
 */
json_object *report_document(struct report *const *reports, unsigned int nr_reports);
/* Opens these paths, reads their traces in parallel, and returns the document. */
json_object *report_run(char *const *paths, int nr_paths, const struct filter *filter,
			const struct report_options *options, GError **err);

#endif
