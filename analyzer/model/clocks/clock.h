/* SPDX-License-Identifier: GPL-2.0-only */
/* From the host's cycle counter to the trace's time. */
#ifndef LTTNG_KVM_MODEL_CLOCKS_CLOCK_H
#define LTTNG_KVM_MODEL_CLOCKS_CLOCK_H

#include "base/times.h"

struct clock_anchor {
	int64_t time;
	uint64_t counter;
};

struct host_clock {
	GArray *anchors; /* struct clock_anchor: the best row of each dump */
	uint64_t khz;
	bool unstable;
	bool in_dump; /* the next row may belong with the last anchor */
};

void host_clock_init(struct host_clock *clock);
void host_clock_deinit(struct host_clock *clock);
/* A kvm_statedump_clock row. */
void host_clock_add(struct host_clock *clock, int64_t time, uint64_t counter, uint64_t khz);
/* Fails, saying why, if counters can't be turned into times. */
bool host_clock_check(const struct host_clock *clock, GError **err);
/* For a clock that passed the check. Clamped to TIME_MAX either way. */
int64_t host_clock_time(const struct host_clock *clock, uint64_t counter);

#endif
