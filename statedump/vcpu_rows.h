/* SPDX-License-Identifier: GPL-2.0-only */
/* kvm_statedump_vcpu. */
#ifndef LTTNG_KVM_STATEDUMP_VCPU_ROWS_H
#define LTTNG_KVM_STATEDUMP_VCPU_ROWS_H

#include "statedump/batch.h"

int lkvm_vcpu_rows_init(void);
void lkvm_vcpu_rows_exit(void);

/* Whether `session` listens, or anything does if that is NULL. Called inside a probe. */
bool lkvm_vcpu_rows_are_wanted(const struct lttng_kernel_session *session);
/* May sleep. */
void lkvm_vcpu_rows_write(const struct lkvm_batch *batch);

#endif
