/* SPDX-License-Identifier: GPL-2.0-only */
/* Notices a VM's first entry or exit, so that a VM younger than the trace gets its rows. */
#ifndef LTTNG_KVM_PROBES_KVM_NEWCOMERS_H
#define LTTNG_KVM_PROBES_KVM_NEWCOMERS_H

#include <linux/types.h>

struct task_struct;

/* `notify` is called in an interrupt, when there is a newcomer. */
void lkvm_newcomers_init(void (*notify)(void));
/* Called once no hit can come. No call of `notify` follows. */
void lkvm_newcomers_exit(void);

/* The current process runs this VM. Called inside a probe, with preemption off. */
void lkvm_newcomers_note(u32 vm_id);

/*
 * Calls `serve`, which may sleep, for the processes of up to `most` newcomers, which then are such
 * no more. Returns how many. One call at a time.
 */
unsigned int lkvm_newcomers_serve(void (*serve)(pid_t pid), unsigned int most);
/* For `serve`: true, once, if this VM of this thread's process is a newcomer. Called under RCU. */
bool lkvm_newcomers_take(const struct task_struct *thread, u32 vm_id);

#endif
