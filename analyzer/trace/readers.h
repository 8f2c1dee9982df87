/* SPDX-License-Identifier: GPL-2.0-only */
/* The two readers behind trace_read(). */
#ifndef LTTNG_KVM_TRACE_READERS_H
#define LTTNG_KVM_TRACE_READERS_H

#include "trace/trace.h"

/* Ours, for CTF 1.8 as LTTng writes it: several times faster, and it reads past damage. */
bool ctf_read(struct trace *trace, const struct trace_sink *sink, GError **err);

/* libbabeltrace2, for everything else. */
bool babeltrace_read(struct trace *trace, const struct trace_sink *sink, GError **err);
/* Reads the trace in a child process, to learn whether the library survives it. */
bool babeltrace_try(struct trace *trace, GError **err);
bool babeltrace_reads_ctf2(void);

#endif
