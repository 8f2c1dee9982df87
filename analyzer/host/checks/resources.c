// SPDX-License-Identifier: GPL-2.0-only
/* Checks of what a recording needs from the host: a turn on each CPU, and memory. */
#include "host/buffers.h"
#include "host/checks/checks.h"
#include "host/cpus.h"

void check_cpus(struct finding *finding)
{
	g_autoptr(GArray) starved = cpus_find_starved();
	g_autofree char *which = NULL;

	if (!starved->len) {
		found(finding, VERDICT_OK, "ordinary tasks get to run on every CPU");
		return;
	}
	which = cpus_describe(starved);
	found(finding, VERDICT_FAIL,
	      "%s, so LTTng would hang; the change is needed only until a recording has started",
	      which);
	for (unsigned int i = 0; i < starved->len; i++) {
		int tid = g_array_index(starved, struct starved_cpu, i).tid;

		if (tid)
			fix(finding, "#chrt --other --pid 0 %d", tid);
	}
	if (!finding->fix)
		fix(finding, "#ps -eLo psr,class,rtprio,pcpu,tid,comm --sort -pcpu | head");
}

void check_memory(struct finding *finding)
{
	const struct buffers_request request = { .disk_room = UINT64_MAX };
	g_autoptr(GError) err = NULL;
	g_autofree char *taken = NULL;
	struct buffers buffers;

	if (!buffers_plan(&buffers, &request, &err)) {
		found(finding, VERDICT_FAIL, "%s", err->message);
		fix(finding, "grep -E '^(Mem|Huge)' /proc/meminfo");
		return;
	}
	taken = buffers_describe(&buffers);
	found(finding, VERDICT_OK, "record would take %s", taken);
}
