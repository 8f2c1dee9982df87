/* SPDX-License-Identifier: GPL-2.0-only */
/* Makes the current system call wait for a piece of work, once it has dropped all its locks. */
#ifndef LTTNG_KVM_PROBES_KERNEL_DEFER_H
#define LTTNG_KVM_PROBES_KERNEL_DEFER_H

#include <linux/workqueue.h>

/*
 * On its way back to user space, the current task will wait for `work` if that is queued or running
 * by then. False if that could not be arranged.
 */
bool lkvm_defer_flush(struct work_struct *work);

#endif
