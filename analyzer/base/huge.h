/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef LTTNG_KVM_BASE_HUGE_H
#define LTTNG_KVM_BASE_HUGE_H

#include <glib.h>
#include <sys/mman.h>

#define HUGE_PAGE (2UL << 20)

/*
 * For a table of megabytes that is read at random, where small pages would cost a miss of the TLB
 * for each read. It is not cleared. Free it with g_free().
 */
static inline void *huge_alloc(size_t size)
{
	size_t whole = (size / HUGE_PAGE + 1) * HUGE_PAGE;
	void *memory = aligned_alloc(HUGE_PAGE, whole);

	if (!memory)
		g_error("out of memory for %zu bytes", whole);
	madvise(memory, whole, MADV_HUGEPAGE);
	return memory;
}

#endif
