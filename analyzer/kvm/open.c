// SPDX-License-Identifier: GPL-2.0-only
#include "kvm/open.h"

#include <stdlib.h>

#include "kvm/events.h"
#include "schema.h"
#include "trace/open/open.h"

GPtrArray *traces_open(char *const *paths, int nr_paths, GError **err)
{
	static const char *const hints[] = { "\"" KVM_EVENT_PREFIX, SCHEMA_EVENT_SPAN, NULL };
	const struct trace_query query = {
		.matches_event = event_name_is_kvm,
		.metadata_hints = hints,
		.if_no_match = "has no KVM events. Record them with 'lttng-kvm record'",
		.reader = getenv("LTTNG_KVM_READER"),
	};

	return traces_open_matching(&query, paths, nr_paths, err);
}

struct trace *trace_open(const char *path, GError **err)
{
	g_autoptr(GPtrArray) traces = traces_open((char *const *)&path, 1, err);

	if (!traces)
		return NULL;
	if (traces->len == 1)
		return g_ptr_array_steal_index(traces, 0);
	error_put(err, "%s holds %u recordings: name one, such as %s", path, traces->len,
		  (char *)((struct trace *)traces->pdata[0])->folders->pdata[0]);
	return NULL;
}
