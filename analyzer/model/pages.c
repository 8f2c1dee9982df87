// SPDX-License-Identifier: GPL-2.0-only
/* Each page has two bits in a block. Blocks are large, so that their hash table stays in the cache.
 */
#include "model/pages.h"

#define PAGES_A_BYTE 4
#define BLOCK_PAGES 4096
#define VM_SHIFT 40
/* 48 MiB, for 768 GiB of guests' memory. */
#define MAX_BLOCKS 49152

static guint hash_block(const void *key)
{
	uint64_t bits = GPOINTER_TO_SIZE(key);

	return (guint)bits + (guint)(bits >> 32) * 0x9e3779b9;
}

void pages_init(struct pages *pages)
{
	*pages = (struct pages){ .blocks = g_hash_table_new_full(hash_block, NULL, NULL, g_free) };
}

void pages_deinit(struct pages *pages)
{
	g_hash_table_unref(pages->blocks);
}

/* NULL if the page's block is new, and there is no room for it. */
static uint8_t *byte_of(struct pages *pages, unsigned int vm, uint64_t page)
{
	void *key = GSIZE_TO_POINTER(page / BLOCK_PAGES ^ (uint64_t)vm << VM_SHIFT);

	/* A fault looks its page up, and soon afterwards sets it. */
	if (key != pages->last_key || !pages->last_block) {
		pages->last_key = key;
		pages->last_block = g_hash_table_lookup(pages->blocks, key);
	}
	if (!pages->last_block && g_hash_table_size(pages->blocks) < MAX_BLOCKS) {
		pages->last_block = g_malloc0(BLOCK_PAGES / PAGES_A_BYTE);
		g_hash_table_insert(pages->blocks, key, pages->last_block);
	}
	return pages->last_block ? &pages->last_block[page % BLOCK_PAGES / PAGES_A_BYTE] : NULL;
}

static unsigned int shift_of(uint64_t page)
{
	return 2 * (page % PAGES_A_BYTE);
}

enum page_history pages_get(struct pages *pages, unsigned int vm, uint64_t page)
{
	const uint8_t *byte = byte_of(pages, vm, page);

	return byte ? *byte >> shift_of(page) & 3 : PAGE_FORGOTTEN;
}

void pages_set(struct pages *pages, unsigned int vm, uint64_t page, enum page_history history)
{
	uint8_t *byte = byte_of(pages, vm, page);

	if (byte)
		*byte = (*byte & ~(3 << shift_of(page))) | history << shift_of(page);
	else
		pages->overflowed = true;
}
