/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The vCPUs that there were in one of a live view's intervals. Spans can't tell a stuck vCPU from
 * one that is gone, as neither writes any, so the module lists them at each interval's end.
 */
#ifndef LTTNG_KVM_HOST_ROSTER_H
#define LTTNG_KVM_HOST_ROSTER_H

#include "analysis/result.h"

/* At any instant some vCPUs are in an exit. Only one that has lasted this long is news. */
#define ROSTER_OPEN_MIN_NS (NS_PER_SECOND / 2)

struct listed_vcpu {
	struct owner owner;
	bool open; /* its exit has lasted ROSTER_OPEN_MIN_NS. The rest is of that exit */
	uint64_t open_ns;
	const char *state; /* where the vCPU is: SCHEMA_STATE_HALTED, _KVM or _VMM */
	bool halt; /* it is halted. A halt that the VMM has not come back from is none */
	/* Unknown if the exit began before we did. `open_ns` then counts from our first sight. */
	struct optional_uint id;
	const char *name;
};

/*
 * In both, `since` is where the interval began, in the trace's time.
 * The first returns struct listed_vcpu, by pid and id. They live as long as `result`.
 */
GArray *roster_list(struct model *model, int64_t since, struct result *result);
/* Has the model forget the other vCPUs. Reset every analysis first. */
void roster_forget_absent(struct model *model, int64_t since);

#endif
