/* SPDX-License-Identifier: GPL-2.0-only */
/* Makes the current system call wait for a piece of work, once it has dropped all its locks. */
#ifndef LTTNG_KVM_PROBES_KERNEL_DEFER_H
#define LTTNG_KVM_PROBES_KERNEL_DEFER_H

#include <linux/workqueue.h>

/*
 * On its way back to user space, the current task will wait for `work` if that is queued or running
 * by then. False if that could not be arranged. May sleep.
 */
bool lkvm_defer_flush(struct work_struct *work);

/* A call that can be deferred from where nothing may sleep, as its memory is taken beforehand. */
struct lkvm_deferred_call {
	void (*function)(void);
	/* A use takes one, and replaces it before `function` runs. */
	struct file *spares[4];
};

int lkvm_defer_prepare(struct lkvm_deferred_call *call);
void lkvm_defer_destroy(struct lkvm_deferred_call *call);
/*
 * On its way back to user space, the current task will run the function. False if that could not be
 * arranged. Doesn't sleep.
 */
bool lkvm_defer_call(struct lkvm_deferred_call *call);

#endif
