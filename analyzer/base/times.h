/* SPDX-License-Identifier: GPL-2.0-only */
/* Times are nanoseconds since the epoch, and durations are nanoseconds. */
#ifndef LTTNG_KVM_BASE_TIMES_H
#define LTTNG_KVM_BASE_TIMES_H

#include <stdint.h>

#include "base/error.h"

#define NS_PER_SECOND 1000000000LL
#define NS_PER_DAY (86400 * NS_PER_SECOND)
/* A time of day this close to a trace is taken to be of the same day. */
#define TIME_OF_DAY_MARGIN (600 * NS_PER_SECOND)
/* Later than any time in a trace, and far enough from overflow to add a duration to. */
#define TIME_MAX (INT64_MAX / 2)

struct time_spec {
	enum {
		TIME_UNSET,
		TIME_FROM_START,
		TIME_OF_DAY, /* since local midnight */
		TIME_ABSOLUTE
	} kind;
	int64_t ns;
};

struct time_text {
	char text[48];
};

/* "5ms", "1.5 s", "1m30s". The units are ns, us, ms, s, m and h. Only "0" needs none. */
bool duration_parse(const char *text, uint64_t *ns, GError **err);
/* A duration from the trace's start, a time of day, an ISO 8601 date, or ns since the epoch. */
bool time_parse(const char *text, struct time_spec *spec, GError **err);
int64_t time_resolve(struct time_spec spec, int64_t start, int64_t if_unset);

/* Use as duration_text(ns).text, within one expression: "1.25 ms". */
struct time_text duration_text(uint64_t ns);
/* "2026-01-31T12:00:00.000000000Z", which time_parse() reads back. */
struct time_text time_text(int64_t ns);

#endif
