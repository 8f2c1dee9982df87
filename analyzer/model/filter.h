/* SPDX-License-Identifier: GPL-2.0-only */
/* What the user asked to see, and whether a trace has it. */
#ifndef LTTNG_KVM_MODEL_FILTER_H
#define LTTNG_KVM_MODEL_FILTER_H

#include "base/ids.h"
#include "base/times.h"
#include "trace/trace.h"

/* All zeroes selects everything. */
struct filter {
	GArray *pids, *vcpus; /* see base/ids.h */
	struct time_spec begin, end; /* an exit is selected by the time at which it happened */
};

static inline bool filter_selects(const struct filter *filter, int64_t pid, int64_t vcpu)
{
	return ids_select(filter->pids, pid) && ids_select(filter->vcpus, vcpu);
}

/*
 * Call this before reading. It adds to `pids` the process of each vCPU's thread that is listed
 * there. It fails, listing what there is, if the traces have none of the VMs or vCPUs asked for,
 * and warns if they lack some. It reads only as far as it must to find them all.
 */
bool filter_resolve(const struct filter *filter, struct trace *const *traces,
		    unsigned int nr_traces, GError **err);
/* Opens the one trace at `path`, and resolves the filter against it. */
struct trace *filter_open_trace(const struct filter *filter, const char *path, GError **err);
/* Call this after reading. Fails if the filter's times can't be meant for this trace. */
bool filter_check_times(const struct filter *filter, const struct trace *trace, GError **err);

#endif
