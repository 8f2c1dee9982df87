/* SPDX-License-Identifier: GPL-2.0-only */
/* When, on the host's timeline, a vCPU read its TSC. */
#ifndef LTTNG_KVM_MODEL_CLOCKS_PLACE_H
#define LTTNG_KVM_MODEL_CLOCKS_PLACE_H

#include "model/clocks/offsets.h"

enum verdict {
	PLACED,
	PLACE_OUTSIDE, /* before or after the trace */
	PLACE_UNKNOWN, /* no known offset fits */
	PLACE_AMBIGUOUS, /* the TSC had this value more than once */
	NR_VERDICTS,
};

struct placement {
	uint64_t tsc;
	enum verdict verdict;
	int64_t time;
	bool ratio_assumed;
};

/* Fills in the rest from each `tsc`. They are one vCPU's, in the order in which it read them. */
void place_readings(const struct offsets *offsets, const struct tsc_track *track,
		    struct placement *readings, unsigned int count);

#endif
