/* SPDX-License-Identifier: GPL-2.0-only */
/* Reads another process's command line, without waiting for a lock, a disk or that process. */
#ifndef LTTNG_KVM_PROBES_KERNEL_COMMAND_LINE_H
#define LTTNG_KVM_PROBES_KERNEL_COMMAND_LINE_H

#include <linux/types.h>

struct mm_struct;

/*
 * Copies up to `size` bytes and returns how many, or 0 if some were out of reach, as when they are
 * swapped out. Called by a kernel thread that is a user of `mm`.
 */
size_t lkvm_command_line_read(struct mm_struct *mm, char *to, size_t size);

#endif
