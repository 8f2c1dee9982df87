/* SPDX-License-Identifier: GPL-2.0-only */
/* Which traces the caller is looking for. */
#ifndef LTTNG_KVM_TRACE_QUERY_H
#define LTTNG_KVM_TRACE_QUERY_H

#include <stdbool.h>

struct trace_query {
	/* A trace matches if it declares an event for which this is true. */
	bool (*matches_event)(const char *name);
	/*
	 * For a reader that can't list a trace's events cheaply: the trace matches if its metadata
	 * contains one of these strings. NULL ends the list.
	 */
	const char *const *metadata_hints;
	/* The error for a path with no match. It follows the path: "has no such events". */
	const char *if_no_match;
	/* The name of the reader to use. With NULL or an unknown name, the first that can. */
	const char *reader;
};

#endif
