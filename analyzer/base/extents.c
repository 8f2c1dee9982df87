// SPDX-License-Identifier: GPL-2.0-only
/*
 * A binary search of 200,000 ranges takes longer than reading an exit does. But code lies in a few
 * dense regions, so each is cut into equal buckets, and a bucket lists the few ranges in it.
 */
#include "base/extents.h"

#define MAX_GAP (1 << 20)
#define EXTENTS_A_BUCKET 4

struct region {
	uint64_t start;
	unsigned int shift; /* a bucket has 1 << shift bytes */
	/* Each bucket is the index of the last extent that starts at or before it. One more
	 * follows. */
	unsigned int first_bucket, nr_buckets;
};

static void add_region(struct extents *extents, unsigned int first, unsigned int last)
{
	const struct extent *all = extents->all;
	struct region region = { .start = all[first].start, .first_bucket = extents->buckets->len };
	uint64_t length = all[last].start - region.start;
	unsigned int index = first;

	while (length >> region.shift > (last - first) / EXTENTS_A_BUCKET)
		region.shift++;
	region.nr_buckets = (length >> region.shift) + 1;
	for (uint64_t bucket = 0; bucket <= region.nr_buckets; bucket++) {
		while (index < last &&
		       all[index + 1].start - region.start <= bucket << region.shift)
			index++;
		g_array_append_val(extents->buckets, index);
	}
	g_array_append_val(extents->regions, region);
}

struct extents *extents_create(struct extent *all, unsigned int count)
{
	struct extents *extents = g_new(struct extents, 1);

	extents->all = all;
	extents->regions = g_array_new(false, false, sizeof(struct region));
	extents->buckets = g_array_new(false, false, sizeof(unsigned int));
	for (unsigned int first = 0, last = 0; last < count; last++) {
		if (last + 1 == count || all[last + 1].start - all[last].start > MAX_GAP) {
			add_region(extents, first, last);
			first = last + 1;
		}
	}
	return extents;
}

void extents_destroy(struct extents *extents)
{
	g_array_unref(extents->buckets);
	g_array_unref(extents->regions);
	g_free(extents->all);
	g_free(extents);
}

static inline const unsigned int *bucket_of(const struct extents *extents, uint64_t address)
{
	const struct region *region = (const void *)extents->regions->data;

	if (!extents->regions->len || address < region->start)
		return NULL;
	for (size_t count = extents->regions->len; count > 1; count -= count / 2)
		region += region[count / 2].start <= address ? count / 2 : 0;
	return &g_array_index(extents->buckets, unsigned int, region->first_bucket) +
	       MIN((address - region->start) >> region->shift, region->nr_buckets - 1);
}

void extents_prefetch(const struct extents *extents, uint64_t address, int step)
{
	const unsigned int *bucket = bucket_of(extents, address);

	if (!step) {
		__builtin_prefetch(bucket);
	} else if (bucket) {
		__builtin_prefetch(&extents->all[bucket[0]]);
		__builtin_prefetch(&extents->all[bucket[1]]);
	}
}

const struct extent *extents_find(const struct extents *extents, uint64_t address)
{
	const unsigned int *bucket = bucket_of(extents, address);
	const struct extent *extent;

	if (!bucket)
		return NULL;
	extent = &extents->all[bucket[0]];
	for (size_t count = bucket[1] - bucket[0] + 1; count > 1; count -= count / 2)
		extent += extent[count / 2].start <= address ? count / 2 : 0;
	return address - extent->start < extent->size ? extent : NULL;
}
