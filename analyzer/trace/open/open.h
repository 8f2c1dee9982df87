/* SPDX-License-Identifier: GPL-2.0-only */
/* Opens traces, each with the reader that understands it. */
#ifndef LTTNG_KVM_TRACE_OPEN_OPEN_H
#define LTTNG_KVM_TRACE_OPEN_OPEN_H

#include "trace/query.h"
#include "trace/trace.h"

/* Every matching recording under these paths, as struct trace *. Fails if a path has none. */
GPtrArray *traces_open_matching(const struct trace_query *query, char *const *paths, int nr_paths,
				GError **err);

#endif
