/* SPDX-License-Identifier: GPL-2.0-only */
/* What changed between two reports. */
#ifndef LTTNG_KVM_ANALYSIS_DIFF_H
#define LTTNG_KVM_ANALYSIS_DIFF_H

#include <json.h>

/*
 * A row has name, halt, and for each of count, rate (a second), load (ns a second), mean_ns and
 * p99_ns an old_ and a new_ value, with rate_change, mean_change and p99_change in percent.
 * "lost" is the sum, and "old" and "new" hold each side's own loss and times.
 */
json_object *diff_document(json_object *old, json_object *new);

#endif
