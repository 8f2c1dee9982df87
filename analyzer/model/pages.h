/* SPDX-License-Identifier: GPL-2.0-only */
/* The guest pages that have faulted, in bounded memory. */
#ifndef LTTNG_KVM_MODEL_PAGES_H
#define LTTNG_KVM_MODEL_PAGES_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define GUEST_PAGE_BITS 12

enum page_history {
	PAGE_NEW,
	PAGE_READ, /* by its latest fault */
	PAGE_WRITTEN,
	PAGE_FORGOTTEN, /* there is no room for it */
};

struct pages {
	GHashTable *blocks;
	void *last_key;
	uint8_t *last_block;
	bool overflowed;
};

void pages_init(struct pages *pages);
void pages_deinit(struct pages *pages);
/* `vm` is a VM's index. */
enum page_history pages_get(struct pages *pages, unsigned int vm, uint64_t page);
void pages_set(struct pages *pages, unsigned int vm, uint64_t page, enum page_history history);

#endif
