// SPDX-License-Identifier: GPL-2.0-only
/* Neighbouring pages share one entry of a hash table, whose value has two bits for each. */
#include "model/pages.h"

#define GROUP_PAGES (4 * sizeof(gsize))
#define VM_SHIFT 40
/* Just short of the size at which the table would grow past 40 MiB. */
#define MAX_GROUPS 1500000

/* Dense memory stays dense in the table, so that a run of faults misses the cache less. */
static guint hash_group(const void *key)
{
	uint64_t bits = GPOINTER_TO_SIZE(key);

	return (guint)bits + (guint)(bits >> 32) * 0x9e3779b9;
}

void pages_init(struct pages *pages)
{
	*pages = (struct pages){ .groups = g_hash_table_new(hash_group, NULL) };
}

void pages_deinit(struct pages *pages)
{
	g_hash_table_unref(pages->groups);
}

static void *key_of(unsigned int vm, uint64_t page)
{
	return GSIZE_TO_POINTER(page / GROUP_PAGES ^ (uint64_t)vm << VM_SHIFT);
}

static bool is_full(const struct pages *pages)
{
	return g_hash_table_size(pages->groups) >= MAX_GROUPS;
}

/* A fault looks its page up, and soon afterwards sets it. */
static gsize group_of(struct pages *pages, void *key)
{
	if (key != pages->last_key) {
		pages->last_key = key;
		pages->last_group = GPOINTER_TO_SIZE(g_hash_table_lookup(pages->groups, key));
	}
	return pages->last_group;
}

enum page_history pages_get(struct pages *pages, unsigned int vm, uint64_t page)
{
	gsize group = group_of(pages, key_of(vm, page));

	return !group && is_full(pages) ? PAGE_FORGOTTEN : group >> 2 * (page % GROUP_PAGES) & 3;
}

void pages_set(struct pages *pages, unsigned int vm, uint64_t page, enum page_history history)
{
	gsize group = group_of(pages, key_of(vm, page));
	unsigned int shift = 2 * (page % GROUP_PAGES);

	if (!group && is_full(pages)) {
		pages->overflowed = true;
		return;
	}
	pages->last_group = (group & ~((gsize)3 << shift)) | (gsize)history << shift;
	if (pages->last_group != group)
		g_hash_table_insert(pages->groups, pages->last_key,
				    GSIZE_TO_POINTER(pages->last_group));
}
