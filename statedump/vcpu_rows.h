/* SPDX-License-Identifier: GPL-2.0-only */
/* kvm_statedump_vcpu. Finding vCPUs can take long, so a worker writes these rows. */
#ifndef LTTNG_KVM_STATEDUMP_VCPU_ROWS_H
#define LTTNG_KVM_STATEDUMP_VCPU_ROWS_H

#include <linux/types.h>

struct lttng_kernel_session;

int lkvm_vcpu_rows_init(void);
/* Called once no request can come. */
void lkvm_vcpu_rows_exit(void);

/*
 * Asks for rows for `session`, or for all if that is NULL. False if they have no listener. Called
 * inside a probe.
 */
bool lkvm_vcpu_rows_request(const struct lttng_kernel_session *session);
/* Waits for the rows that have been asked for. Returns 0, -ETIMEDOUT, or -EINTR if killed. */
int lkvm_vcpu_rows_wait(void);

#endif
