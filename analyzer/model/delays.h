/* SPDX-License-Identifier: GPL-2.0-only */
/* What a vCPU did from some moment on, such as when an interrupt was raised for it. */
#ifndef LTTNG_KVM_MODEL_DELAYS_H
#define LTTNG_KVM_MODEL_DELAYS_H

#include "model/model.h"

/* All zeroes is one that has not begun. It must not move while it is open. */
struct delay {
	int64_t begin;
	uint64_t spent[NR_STATES];
	struct blame *blame; /* for its time preempted, with FOLLOW_STATES; may be NULL */
	struct thread *thread; /* NULL unless it is open */
	struct delay *next;
};

/*
 * Starts it afresh. `begin` may be still to come. If it is past, the time that the vCPU has been
 * charged since then will count as unknown.
 */
void delay_begin(struct delay *delay, const struct vcpu *vcpu, int64_t begin);
/* Starts it as a copy of one that is open. They share one blame, if it has any yet. */
void delay_fork(struct delay *delay, const struct delay *from);
/*
 * For one whose vCPU has been charged up to `end`. Makes its parts add up, and returns their sum.
 * It stays open.
 */
uint64_t delay_settle(struct delay *delay, int64_t end);
void delay_clear(struct delay *delay);

#endif
