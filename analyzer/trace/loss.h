/* SPDX-License-Identifier: GPL-2.0-only */
/* What a trace is missing, and when. */
#ifndef LTTNG_KVM_TRACE_LOSS_H
#define LTTNG_KVM_TRACE_LOSS_H

#include "trace/trace.h"

struct loss {
	uint64_t events, packets;
	uint64_t gaps, damaged; /* how many of each */
	GArray *ranges; /* struct loss_range, to show. Past a limit, each extends the last of its
			   kind */
	GArray *unreliable; /* sorted, disjoint times across which no duration can be trusted */
	int64_t unreliable_until;
};

void loss_init(struct loss *loss);
void loss_deinit(struct loss *loss);
void loss_add(struct loss *loss, const struct loss_range *range);
/* Adds another trace's counts and ranges. */
void loss_merge(struct loss *into, const struct loss *from);
/* The slow path of loss_between(). */
bool loss_search(const struct loss *loss, int64_t begin, int64_t end);

/* Whether something may be missing between these times. */
static inline bool loss_between(const struct loss *loss, int64_t begin, int64_t end)
{
	return begin < loss->unreliable_until && loss_search(loss, begin, end);
}

#endif
