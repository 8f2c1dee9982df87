/* SPDX-License-Identifier: GPL-2.0-only */
/* Reads the CPU limits that apply to a process, from cgroup v2 or v1. */
#ifndef LTTNG_KVM_HOST_CPU_LIMITS_H
#define LTTNG_KVM_HOST_CPU_LIMITS_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Where the CPU controller is mounted. */
struct cpu_controller {
	char *mount;
	bool is_v1;
};

struct cpu_limit {
	char *cgroup; /* its path in the hierarchy: "/machine.slice" */
	uint64_t id;
	uint64_t quota_ns, period_ns;
	GArray *tids; /* int32_t: the process's threads in or under it; NULL if that is all */
};

/* False if none is mounted, or if a namespace may hide part of it. Free `mount` with g_free(). */
bool cpu_controller_find(struct cpu_controller *controller);
/* An array of struct cpu_limit, or NULL if the process has ended or its cgroups can't be read. */
GArray *cpu_limits_read(const struct cpu_controller *controller, int32_t pid);
/* For how long that limit has kept the cgroup off a CPU so far, added up over the CPUs. */
bool cpu_limit_read_throttled(const struct cpu_controller *controller,
			      const struct cpu_limit *limit, uint64_t *ns);

#endif
