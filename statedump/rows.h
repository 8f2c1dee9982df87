/* SPDX-License-Identifier: GPL-2.0-only */
/* The statedump's rows that describe the host: its schema, tables and clock. */
#ifndef LTTNG_KVM_STATEDUMP_ROWS_H
#define LTTNG_KVM_STATEDUMP_ROWS_H

struct lttng_kernel_session;

int lkvm_rows_init(void);
void lkvm_rows_exit(void);

/* To `session`, or to all if that is NULL. Called inside a probe, once the catalog is built. */
void lkvm_rows_write(const struct lttng_kernel_session *session);
/* The same, but only the clock. */
void lkvm_rows_write_clock(const struct lttng_kernel_session *session);

#endif
