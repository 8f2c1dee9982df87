/* SPDX-License-Identifier: GPL-2.0-only */
/* The reader for any other CTF, through libbabeltrace2. */
#ifndef LTTNG_KVM_TRACE_BABELTRACE_READER_H
#define LTTNG_KVM_TRACE_BABELTRACE_READER_H

#include "trace/reader.h"

extern const struct trace_reader babeltrace_reader;

#endif
