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
	GPtrArray *vms; /* --vm, as typed. Only filter_resolve() reads it */
	struct time_spec begin, end; /* an exit is selected by the time at which it happened */
};

static inline bool filter_selects(const struct filter *filter, int64_t pid, int64_t vcpu)
{
	return ids_select(filter->pids, pid) && ids_select(filter->vcpus, vcpu);
}

/*
 * Call this before reading. It fills in each[], a filter for each trace, whose `pids` the caller
 * frees, even after a failure. Those have the VMs that `vms` names, and the process of each vCPU's
 * thread that was given as a pid. It fails, listing what there is, if the traces have none of the
 * VMs or vCPUs asked for, and warns if they lack some. For numbers it reads only as far as it must.
 */
bool filter_resolve(const struct filter *filter, struct trace *const *traces,
		    unsigned int nr_traces, struct filter *each, GError **err);
/* Its step for `vms`. Adds to *numbers the words that name no VM, and can be pids. */
bool filter_find_names(const struct filter *filter, struct trace *const *traces,
		       unsigned int nr_traces, struct filter *each, GArray **numbers, GError **err);
/* Opens the one trace at `path`, and resolves the filter against it, in place. */
struct trace *filter_open_trace(struct filter *filter, const char *path, GError **err);
/* Reads only until it meets that VM. */
bool filter_has_vm(struct trace *trace, int32_t pid);
/* Call this after reading. Fails if the filter's times can't be meant for this trace. */
bool filter_check_times(const struct filter *filter, const struct trace *trace, GError **err);

#endif
