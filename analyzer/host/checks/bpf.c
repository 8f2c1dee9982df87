// SPDX-License-Identifier: GPL-2.0-only
/* A BPF program on a tracepoint hides each event for which it returns 0 from the mirror lane. */
#include <glob.h>
#include <linux/bpf.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "host/checks/checks.h"
#include "host/host.h"

static bool is_kvm_tracepoint(const char *name)
{
	g_autofree char *core = g_strconcat("/sys/kernel/tracing/events/kvm/", name, NULL);
	g_autofree char *mmu = g_strconcat("/sys/kernel/tracing/events/kvmmmu/", name, NULL);

	/* A few don't have the prefix, and tracefs may not be mounted. */
	return g_str_has_prefix(name, "kvm_") || !access(core, F_OK) || !access(mmu, F_OK);
}

/* The KVM tracepoint to which /proc/PID/fd/N attaches a program, or NULL. */
static char *tracepoint_of(const char *link, int *pid)
{
	g_autofree char *target = g_file_read_link(link, NULL);
	union bpf_attr query;
	char name[128] = "";

	if (g_strcmp0(target, "anon_inode:[perf_event]"))
		return NULL;
	*pid = (int)strtol(link + strlen("/proc/"), NULL, 10);
	memset(&query, 0, sizeof(query));
	query.task_fd_query.pid = *pid;
	query.task_fd_query.fd = strtol(strrchr(link, '/') + 1, NULL, 10);
	query.task_fd_query.buf = (uintptr_t)name;
	query.task_fd_query.buf_len = sizeof(name);
	if (syscall(SYS_bpf, BPF_TASK_FD_QUERY, &query, sizeof(query)) ||
	    query.task_fd_query.fd_type != BPF_FD_TYPE_TRACEPOINT || !is_kvm_tracepoint(name))
		return NULL;
	return g_strdup(name);
}

void check_bpf(struct finding *finding)
{
	g_autoptr(GString) users = g_string_new(NULL);
	glob_t links = { 0 };
	int pid, last = 0;

	if (geteuid()) {
		found(finding, VERDICT_OK, "not checked: only root can see BPF programs");
		return;
	}
	glob("/proc/[0-9]*/fd/[0-9]*", GLOB_NOSORT, NULL, &links);
	for (size_t i = 0; i < links.gl_pathc; i++) {
		g_autofree char *tracepoint = tracepoint_of(links.gl_pathv[i], &pid), *name = NULL;

		if (!tracepoint || pid == last)
			continue;
		name = host_read("/proc/%d/comm", pid);
		g_string_append_printf(users, "%s%s (pid %d) on %s", last ? ", " : "",
				       name ? name : "?", pid, tracepoint);
		fix(finding, "#kill %d", pid);
		last = pid;
	}
	globfree(&links);
	if (last)
		found(finding, VERDICT_WARN, "a BPF program can hide KVM's events from us: %s",
		      users->str);
	else
		found(finding, VERDICT_OK, "no process has a BPF program on a KVM tracepoint");
}
