/* SPDX-License-Identifier: GPL-2.0-only */
/* One interval of a live view. */
#ifndef LTTNG_KVM_HOST_SAMPLE_H
#define LTTNG_KVM_HOST_SAMPLE_H

#include "analysis/report.h"
#include "host/roster.h"
#include "host/vms.h"

struct sample {
	/*
	 * Reports whose rows have `per_second`. An exit that has not ended has a row too, and so
	 * has a VM or vCPU that would otherwise have none, each with a count of 0.
	 */
	struct report_result *by_vm, *by_vcpu;
	GArray *open_exits; /* struct listed_vcpu; the longest first, and halts last */
	unsigned int vcpus; /* those that were there at any time in it */
};

/* Takes over both reports, and frees what the sample held. `listed` is from roster_list(). */
void sample_set(struct sample *sample, struct report_result *by_vm, struct report_result *by_vcpu,
		int64_t duration_ns, const GArray *listed, struct vm_names *names);
void sample_clear(struct sample *sample);

#endif
