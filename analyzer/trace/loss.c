// SPDX-License-Identifier: GPL-2.0-only
#include "trace/loss.h"

#define MAX_RANGES 1000
#define MAX_BLIND 65536

struct interval {
	int64_t begin, end;
};

void loss_init(struct loss *loss)
{
	*loss = (struct loss){
		.ranges = g_array_new(false, false, sizeof(struct loss_range)),
		.blind = g_array_new(false, false, sizeof(struct interval)),
	};
}

void loss_deinit(struct loss *loss)
{
	g_array_unref(loss->ranges);
	g_array_unref(loss->blind);
}

/* The index of the first interval that ends after `time`. */
static unsigned int first_after(const GArray *blind, int64_t time)
{
	unsigned int low = 0, high = blind->len;

	while (low < high) {
		unsigned int middle = (low + high) / 2;

		if (g_array_index(blind, struct interval, middle).end > time)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

bool loss_search(const struct loss *loss, int64_t begin, int64_t end)
{
	unsigned int i = first_after(loss->blind, begin);

	return i < loss->blind->len && g_array_index(loss->blind, struct interval, i).begin < end;
}

static void add_blind(struct loss *loss, struct interval new)
{
	unsigned int first = first_after(loss->blind, new.begin - 1), last = first;
	struct interval *all = (struct interval *)loss->blind->data;

	for (; last < loss->blind->len && all[last].begin <= new.end; last++)
		new = (struct interval){ MIN(new.begin, all[last].begin),
					 MAX(new.end, all[last].end) };
	g_array_remove_range(loss->blind, first, last - first);
	g_array_insert_val(loss->blind, first, new);
	loss->blind_until = MAX(loss->blind_until, new.end);
	if (loss->blind->len > MAX_BLIND) {
		/* Only an exit that is still open can reach back to the oldest. */
		all = (struct interval *)loss->blind->data;
		all[MAX_BLIND / 2].begin = all[0].begin;
		g_array_remove_range(loss->blind, 0, MAX_BLIND / 2);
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
		add_blind(loss, (struct interval){ range->begin, range->end });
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
