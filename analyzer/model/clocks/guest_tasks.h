/* SPDX-License-Identifier: GPL-2.0-only */
/* Which of a guest's processes ran on a vCPU, and when, by the guest's own sched_switch events. */
#ifndef LTTNG_KVM_MODEL_CLOCKS_GUEST_TASKS_H
#define LTTNG_KVM_MODEL_CLOCKS_GUEST_TASKS_H

#include "model/model.h"

/* The number of a process that the guest's events don't tell. */
#define GUEST_TASK_UNKNOWN 0

struct guest_tasks;

/* Takes --guest. Tasks of one name are one process, and at most `max_names` are numbered. */
struct guest_tasks *guest_tasks_load(struct trace *trace, const GPtrArray *specs,
				     const struct filter *filter, unsigned int max_names,
				     GError **err);
void guest_tasks_destroy(struct guest_tasks *tasks);
/* The number of the process that ran when the exit happened. */
unsigned int guest_tasks_at(struct guest_tasks *tasks, const struct vm_exit *exit);
/* Safe text, or NULL for GUEST_TASK_UNKNOWN. */
const char *guest_tasks_name(const struct guest_tasks *tasks, unsigned int number);
/* After reading: warns of the exits that had no process, though their VM has a file. */
void guest_tasks_warn(const struct guest_tasks *tasks);

#endif
