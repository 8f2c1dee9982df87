/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Writes each VM's CPU limits, and its time throttled, as facts. The scheduler has no tracepoint
 * for throttling, so without these a throttled vCPU looks preempted by whatever runs meanwhile.
 */
#ifndef LTTNG_KVM_HOST_CGROUPS_H
#define LTTNG_KVM_HOST_CGROUPS_H

#include "host/facts.h"

struct cgroups;

/*
 * Call just before tracing starts. `pids` is as in base/ids.h. Returns NULL if `facts` is NULL or
 * the host's cgroups can't be read, and the other functions then do nothing.
 */
struct cgroups *cgroups_create(struct facts *facts, const GArray *pids);
void cgroups_destroy(struct cgroups *cgroups);

/* Writes all that is known. Call after the start, before the stop, and before each snapshot. */
void cgroups_write(struct cgroups *cgroups);
/* Call often. It writes what is new, and paces itself to take a few percent of a CPU at most. */
void cgroups_poll(struct cgroups *cgroups);

#endif
