/* SPDX-License-Identifier: GPL-2.0-only */
/* The tracing sessions that one walk over the vCPUs writes its rows to. */
#ifndef LTTNG_KVM_STATEDUMP_BATCH_H
#define LTTNG_KVM_STATEDUMP_BATCH_H

#include "probes/lttng/writer.h"

/* A zeroed one is empty. */
struct lkvm_batch {
	/* Compared, and never followed: they may have been destroyed. NULL is every session. */
	const struct lttng_kernel_session *sessions[8];
	unsigned int nr_sessions;
};

void lkvm_batch_add(struct lkvm_batch *batch, const struct lttng_kernel_session *session);
/* Called inside a probe. */
void lkvm_batch_emit_row(const struct lkvm_batch *batch, const struct lkvm_event_type *type,
			 const union lkvm_row_value *values);
/* Unless `error` is 0, tells each session that rows of `type` are missing. Called in no probe. */
void lkvm_batch_note_gap(const struct lkvm_batch *batch, const struct lkvm_event_type *type,
			 int error);

#endif
