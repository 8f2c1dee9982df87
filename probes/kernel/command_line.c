// SPDX-License-Identifier: GPL-2.0-only
/*
 * access_process_vm() waits for the memory map's lock, which a stuck process may hold for good, and
 * for any page that is not in memory. Neither way of reading here does.
 */
#include <linux/highmem.h>
#include <linux/kthread.h>
#include <linux/mm.h>
#include <linux/uaccess.h>

#include "compat/kernel.h"
#include "fault.h"
#include "probes/kernel/command_line.h"

/* Takes no lock of the process, but needs each page to be accessible as it is mapped. */
static bool lkvm_command_line_read_mapped(struct mm_struct *mm, unsigned long from, char *to,
					  size_t size)
{
	long error;

	kthread_use_mm(mm);
	error = lkvm_fallible(-EFAULT, copy_from_user_nofault(to, (void __user *)from, size));
	kthread_unuse_mm(mm);
	return !error;
}

/* NUMA balancing makes pages inaccessible until they are next touched, which these never are. */
static bool lkvm_command_line_read_pages(struct mm_struct *mm, unsigned long from, char *to,
					 size_t size)
{
	struct page *page;

	if (!mmap_read_trylock(mm))
		return false;
	while (size &&
	       lkvm_compat_get_user_page(mm, from & PAGE_MASK,
					 FOLL_ANON | FOLL_FORCE | FOLL_NOFAULT, &page) == 1) {
		size_t part = min_t(size_t, size, PAGE_SIZE - offset_in_page(from));

		memcpy_from_page(to, page, offset_in_page(from), part);
		put_page(page);
		from += part;
		to += part;
		size -= part;
	}
	mmap_read_unlock(mm);
	return !size;
}

size_t lkvm_command_line_read(struct mm_struct *mm, char *to, size_t size)
{
	unsigned long start = READ_ONCE(mm->arg_start), end = READ_ONCE(mm->arg_end);

	if (end <= start)
		return 0;
	size = min_t(size_t, size, end - start);
	if (lkvm_command_line_read_mapped(mm, start, to, size) ||
	    lkvm_command_line_read_pages(mm, start, to, size))
		return size;
	return 0;
}
