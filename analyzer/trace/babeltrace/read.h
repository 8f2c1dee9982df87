/* SPDX-License-Identifier: GPL-2.0-only */
/* Reads a trace through a libbabeltrace2 graph: source.ctf.fs, a muxer, and our sink. */
#ifndef LTTNG_KVM_TRACE_BABELTRACE_READ_H
#define LTTNG_KVM_TRACE_BABELTRACE_READ_H

#include "trace/feed.h"

bool babeltrace_reads_ctf2(void);
/*
 * Also sets the trace's hostname and identity. trace->reader_data is a GPtrArray that keeps the
 * event classes. `heartbeat`, if not NULL, is called after each batch of messages.
 */
bool babeltrace_read(struct trace *trace, struct feed *feed, void (*heartbeat)(void), GError **err);

#endif
