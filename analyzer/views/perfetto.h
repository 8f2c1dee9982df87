/* SPDX-License-Identifier: GPL-2.0-only */
/* The Trace Event format, which Perfetto reads. */
#ifndef LTTNG_KVM_VIEWS_PERFETTO_H
#define LTTNG_KVM_VIEWS_PERFETTO_H

#include <stdio.h>

#include "model/model.h"
#include "model/clocks/guests.h"

/* Writes as it reads, in constant memory. `guests` may be NULL. */
bool trace_event_write(FILE *out, struct trace *trace, const struct filter *filter,
		       const struct guests *guests, GError **err);

#endif
