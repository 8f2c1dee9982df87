/* SPDX-License-Identifier: GPL-2.0-only */
/* Finds which of a great many ranges holds an address, with about one miss of the cache. */
#ifndef LTTNG_KVM_BASE_EXTENTS_H
#define LTTNG_KVM_BASE_EXTENTS_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct extent {
	uint64_t start;
	uint32_t size;
} __attribute__((packed, aligned(4)));

struct extents {
	struct extent *all;
	GArray *regions, *buckets;
};

/* Takes over `all`, which are in order and don't overlap. */
struct extents *extents_create(struct extent *all, unsigned int count);
void extents_destroy(struct extents *extents);
/* Starts to load what a search for this address will read: call it with step 0, and later with 1.
 */
void extents_prefetch(const struct extents *extents, uint64_t address, int step);
/* NULL if none holds it. */
const struct extent *extents_find(const struct extents *extents, uint64_t address);

#endif
