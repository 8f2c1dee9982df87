/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * libbabeltrace2 can abort, hang or use up all memory on a damaged trace. So a trace is first read
 * once in a child process, with limits on time and memory.
 */
#ifndef LTTNG_KVM_TRACE_BABELTRACE_TRIAL_H
#define LTTNG_KVM_TRACE_BABELTRACE_TRIAL_H

#include "trace/trace.h"

/* Fails if the library does not survive the trace. Else sets its hostname and identity. */
bool babeltrace_try(struct trace *trace, GError **err);

#endif
