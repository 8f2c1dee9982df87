/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The reports that count an event which tells what an exit was for: a port, an address, an MSR.
 * Each lists its events with ACCESS_EVENT(), and defines itself with ACCESS_REPORT().
 */
#ifndef LTTNG_KVM_ANALYSIS_ACCESSES_H
#define LTTNG_KVM_ANALYSIS_ACCESSES_H

#include "analysis/tally.h"

/* In `accesses`: such an event is not counted. */
#define ACCESS_IGNORED ACCESS_OTHERS

struct access_format {
	const char *id; /* the field that holds the port, address or number */
	const char *selector; /* a field whose value is an index into `accesses`; if NULL, 0 is */
	enum access accesses[3];
};

/* clang-format off */
/* A need, followed by the members of its struct access_format. */
#define ACCESS_EVENT(its_event, its_level, ...) \
	{ .event = its_event, .level = its_level, \
	  .detail = &(const struct access_format){ __VA_ARGS__ } }

/* An access takes the time of the exit that it is in. */
#define NEEDS_OF_ACCESSES \
	{ .event = "kvm_*_exit", .level = NEED_WANTED }, \
	{ .event = "kvm_*_entry", .level = NEED_WANTED }, \
	NEEDS_OF_NAMES

#define ACCESS_REPORT(its_name, its_title, its_needs) { \
	.type = REPORT_TYPE(its_name, its_needs, accesses_check), \
	.title = its_title, \
	.counted = its_name " events", \
	.start = accesses_start, \
	.name_row = accesses_name_row }
/* clang-format on */

void accesses_start(struct report *report);
bool accesses_check(const struct analysis *analysis, GError **err);
/* "0x608 read" */
void accesses_name_row(struct report *report, const struct tally_key *key, struct row_names *names);

#endif
