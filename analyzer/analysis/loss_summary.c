// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/loss_summary.h"

static const char *const kind_names[] = {
	[LOSS_EVENTS] = "events",
	[LOSS_PACKETS] = "packets",
	[LOSS_DAMAGE] = "damaged",
	[LOSS_GAP] = "gaps",
};

static int by_begin(const void *left, const void *right)
{
	const struct lost_range *a = left, *b = right;

	return (a->begin_ns > b->begin_ns) - (a->begin_ns < b->begin_ns);
}

struct loss_summary loss_summarize(const struct loss *loss)
{
	struct loss_summary summary = {
		.events = loss->events,
		.packets = loss->packets,
		.gaps = loss->gaps,
		.damaged = loss->damaged,
	};

	if (!loss->ranges->len && !loss->gaps)
		return summary;
	summary.ranges = g_array_new(false, false, sizeof(struct lost_range));
	for (unsigned int i = 0; i < loss->ranges->len; i++) {
		const struct loss_range *from = &g_array_index(loss->ranges, struct loss_range, i);
		struct lost_range range = {
			.kind = from->kind,
			.kind_name = kind_names[from->kind],
			.count = from->count,
			.begin_ns = from->begin,
			.end_ns = from->end,
		};

		g_array_append_val(summary.ranges, range);
	}
	g_array_sort(summary.ranges, by_begin);
	return summary;
}

void loss_summary_add(struct loss_summary *into, const struct loss_summary *from)
{
	if (!from->ranges)
		return;
	into->events += from->events;
	into->packets += from->packets;
	into->gaps += from->gaps;
	into->damaged += from->damaged;
	if (!into->ranges)
		into->ranges = g_array_new(false, false, sizeof(struct lost_range));
	g_array_append_vals(into->ranges, from->ranges->data, from->ranges->len);
}

void loss_summary_clear(struct loss_summary *summary)
{
	if (summary->ranges)
		g_array_unref(summary->ranges);
	*summary = (struct loss_summary){};
}
