/* SPDX-License-Identifier: GPL-2.0-only */
/* Decodes the events of a trace's streams, and merges them by time. */
#ifndef LTTNG_KVM_TRACE_CTF_READ_H
#define LTTNG_KVM_TRACE_CTF_READ_H

#include "trace/feed.h"

/* trace->reader_data is its struct ctf_metadata. */
bool ctf_read(struct trace *trace, struct feed *feed, GError **err);

#endif
