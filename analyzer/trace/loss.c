// SPDX-License-Identifier: GPL-2.0-only
#include "trace/loss.h"

#define MAX_RANGES 1000
#define MAX_INTERVALS 65536

struct interval {
	int64_t begin, end;
};

void loss_init(struct loss *loss)
{
	*loss = (struct loss){
		.ranges = g_array_new(false, false, sizeof(struct loss_range)),
		.unreliable = g_array_new(false, false, sizeof(struct interval)),
	};
}

void loss_deinit(struct loss *loss)
{
	g_array_unref(loss->ranges);
	g_array_unref(loss->unreliable);
}

/* The index of the first interval that ends after `time`. */
static unsigned int first_after(const GArray *intervals, int64_t time)
{
	unsigned int low = 0, high = intervals->len;

	while (low < high) {
		unsigned int middle = (low + high) / 2;

		if (g_array_index(intervals, struct interval, middle).end > time)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

bool loss_search(const struct loss *loss, int64_t begin, int64_t end)
{
	unsigned int i = first_after(loss->unreliable, begin);

	return i < loss->unreliable->len &&
	       g_array_index(loss->unreliable, struct interval, i).begin < end;
}

static void add_unreliable(struct loss *loss, struct interval new)
{
	unsigned int first = first_after(loss->unreliable, new.begin - 1), last = first;
	struct interval *all = (struct interval *)loss->unreliable->data;

	for (; last < loss->unreliable->len && all[last].begin <= new.end; last++)
		new = (struct interval){ MIN(new.begin, all[last].begin),
					 MAX(new.end, all[last].end) };
	g_array_remove_range(loss->unreliable, first, last - first);
	g_array_insert_val(loss->unreliable, first, new);
	loss->unreliable_until = MAX(loss->unreliable_until, new.end);
	if (loss->unreliable->len > MAX_INTERVALS) {
		/* Merge the older half. Only a duration that began that long ago is affected. */
		all = (struct interval *)loss->unreliable->data;
		all[MAX_INTERVALS / 2].begin = all[0].begin;
		g_array_remove_range(loss->unreliable, 0, MAX_INTERVALS / 2);
	}
}

static void add_range(struct loss *loss, const struct loss_range *range)
{
	for (unsigned int i = loss->ranges->len; i >= MAX_RANGES; i--) {
		struct loss_range *last = &g_array_index(loss->ranges, struct loss_range, i - 1);

		if (last->kind == range->kind) {
			last->begin = MIN(last->begin, range->begin);
			last->end = MAX(last->end, range->end);
			last->count += range->count;
			return;
		}
	}
	g_array_append_vals(loss->ranges, range, 1);
}

void loss_add(struct loss *loss, const struct loss_range *range)
{
	if (!range->harmless)
		add_unreliable(loss, (struct interval){ range->begin, range->end });
	switch (range->kind) {
	case LOSS_EVENTS:
		loss->events += range->count;
		break;
	case LOSS_PACKETS:
		loss->packets += range->count;
		break;
	case LOSS_DAMAGE:
		loss->damaged += range->count;
		break;
	case LOSS_GAP:
		loss->gaps += range->count;
		break;
	default:
		return;
	}
	add_range(loss, range);
}

void loss_merge(struct loss *into, const struct loss *from)
{
	for (unsigned int i = 0; i < from->ranges->len; i++)
		loss_add(into, &g_array_index(from->ranges, struct loss_range, i));
}
