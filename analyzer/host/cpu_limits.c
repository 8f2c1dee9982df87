// SPDX-License-Identifier: GPL-2.0-only
#include "host/cpu_limits.h"

#include <mntent.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "host/host.h"

#define NS_PER_US 1000
#define MAX_THREADS 4096
/* The inode number that the kernel gives it. */
#define INITIAL_CGROUP_NAMESPACE 0xeffffffb

static bool sees_every_cgroup(void)
{
	struct stat status;

	return stat("/proc/self/ns/cgroup", &status) || status.st_ino == INITIAL_CGROUP_NAMESPACE;
}

bool cpu_controller_find(struct cpu_controller *controller)
{
	const struct mntent *mount;
	FILE *mounts;

	*controller = (struct cpu_controller){};
	/* In a container, pids are not those of the trace, and limits above it can't be seen. */
	if (!host_has_initial_pids() || !sees_every_cgroup())
		return false;
	mounts = setmntent("/proc/self/mounts", "re");
	if (!mounts)
		return false;
	/* A host can have both versions. The controller is then in v1 if it is mounted there. */
	while (!controller->is_v1 && (mount = getmntent(mounts))) {
		controller->is_v1 = !strcmp(mount->mnt_type, "cgroup") && hasmntopt(mount, "cpu");
		if (controller->is_v1 ||
		    (!controller->mount && !strcmp(mount->mnt_type, "cgroup2"))) {
			g_free(controller->mount);
			controller->mount = g_strdup(mount->mnt_dir);
		}
	}
	endmntent(mounts);
	return controller->mount;
}

/* The lines of /proc/PID/cgroup are "NUMBER:CONTROLLER,...:PATH", and v2's has no controllers. */
static char *cgroup_in(const struct cpu_controller *controller, const char *text)
{
	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
	g_autofree char *in_v2 = NULL;

	for (char **line = lines; *line; line++) {
		g_auto(GStrv) parts = g_strsplit(*line, ":", 3);
		g_auto(GStrv) controllers = NULL;

		if (g_strv_length(parts) != 3 || parts[2][0] != '/')
			continue;
		controllers = g_strsplit(parts[1], ",", -1);
		if (g_strv_contains((const char *const *)controllers, "cpu"))
			return controller->is_v1 ? g_strdup(parts[2]) : NULL;
		if (!controllers[0] && !in_v2)
			in_v2 = g_strdup(parts[2]);
	}
	return controller->is_v1 ? NULL : g_steal_pointer(&in_v2);
}

/* 0 for "max" and for "-1", which stand for no limit. */
static uint64_t microseconds(const char *text)
{
	return text ? MAX(g_ascii_strtoll(text, NULL, 10), 0) * (uint64_t)NS_PER_US : 0;
}

/* False if the cgroup can't be seen. One with no limit has a quota of 0. */
static bool read_limit(const struct cpu_controller *controller, const char *cgroup,
		       struct cpu_limit *limit)
{
	g_autofree char *folder = g_strconcat(controller->mount, cgroup, NULL);
	g_autofree char *quota = NULL, *period = NULL;
	struct stat status;

	if (stat(folder, &status))
		return false;
	quota = host_read("%s/%s", folder, controller->is_v1 ? "cpu.cfs_quota_us" : "cpu.max");
	*limit = (struct cpu_limit){ .id = status.st_ino, .quota_ns = microseconds(quota) };
	if (!limit->quota_ns)
		return true;
	if (controller->is_v1)
		period = host_read("%s/cpu.cfs_period_us", folder);
	limit->period_ns = microseconds(controller->is_v1 ? period : strchr(quota, ' '));
	return true;
}

static void add_threads(GArray *limits, struct cpu_limit *found, const char *cgroup,
			const GArray *tids)
{
	for (unsigned int i = 0; i < limits->len; i++) {
		const struct cpu_limit *limit = &g_array_index(limits, struct cpu_limit, i);

		if (limit->id == found->id) {
			g_array_append_vals(limit->tids, tids->data, tids->len);
			return;
		}
	}
	found->cgroup = g_strdup(cgroup);
	found->tids = g_array_copy((GArray *)tids);
	g_array_append_vals(limits, found, 1);
}

/* Adds the limits of this cgroup and of those above it. The root can't have one. */
static bool add_limits(const struct cpu_controller *controller, const char *innermost,
		       const GArray *tids, GArray *limits)
{
	g_autofree char *cgroup = g_strdup(innermost);

	for (; strlen(cgroup) > 1; *strrchr(cgroup, '/') = '\0') {
		struct cpu_limit limit;

		if (!read_limit(controller, cgroup, &limit))
			return false;
		if (limit.quota_ns)
			add_threads(limits, &limit, cgroup, tids);
	}
	return true;
}

/* Fills cgroup -> array of tids, and returns the number of threads. libvirt gives each vCPU one. */
static unsigned int group_threads(const struct cpu_controller *controller, int32_t pid,
				  GHashTable *groups)
{
	g_autofree char *folder = g_strdup_printf("/proc/%d/task", pid);
	g_autoptr(GDir) dir = g_dir_open(folder, 0, NULL);
	unsigned int count = 0;
	const char *name;

	while (dir && count < MAX_THREADS && (name = g_dir_read_name(dir))) {
		g_autofree char *text = host_read("%s/%s/cgroup", folder, name);
		g_autofree char *cgroup = text ? cgroup_in(controller, text) : NULL;
		int32_t tid = (int32_t)g_ascii_strtoll(name, NULL, 10);
		GArray *tids;

		if (!cgroup)
			continue;
		tids = g_hash_table_lookup(groups, cgroup);
		if (!tids) {
			tids = g_array_new(false, false, sizeof(tid));
			g_hash_table_insert(groups, g_steal_pointer(&cgroup), tids);
		}
		g_array_append_val(tids, tid);
		count++;
	}
	return count;
}

static void clear_limit(void *data)
{
	struct cpu_limit *limit = data;

	g_free(limit->cgroup);
	g_clear_pointer(&limit->tids, g_array_unref);
}

GArray *cpu_limits_read(const struct cpu_controller *controller, int32_t pid)
{
	g_autoptr(GHashTable) groups = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
							     (GDestroyNotify)g_array_unref);
	g_autoptr(GArray) limits = g_array_new(false, false, sizeof(struct cpu_limit));
	unsigned int nr_threads = group_threads(controller, pid, groups);
	GHashTableIter iter;
	void *cgroup, *tids;

	g_array_set_clear_func(limits, clear_limit);
	g_hash_table_iter_init(&iter, groups);
	while (g_hash_table_iter_next(&iter, &cgroup, &tids))
		if (!add_limits(controller, cgroup, tids, limits))
			return NULL;
	for (unsigned int i = 0; i < limits->len; i++) {
		struct cpu_limit *limit = &g_array_index(limits, struct cpu_limit, i);

		if (limit->tids->len == nr_threads)
			g_clear_pointer(&limit->tids, g_array_unref);
	}
	return nr_threads ? g_steal_pointer(&limits) : NULL;
}

bool cpu_limit_read_throttled(const struct cpu_controller *controller,
			      const struct cpu_limit *limit, uint64_t *ns)
{
	const char *key = controller->is_v1 ? "\nthrottled_time " : "\nthrottled_usec ";
	g_autofree char *text = host_read("%s%s/cpu.stat", controller->mount, limit->cgroup);
	const char *line = text ? strstr(text, key) : NULL;

	if (line)
		*ns = g_ascii_strtoull(line + strlen(key), NULL, 10) *
		      (controller->is_v1 ? 1 : NS_PER_US);
	return line;
}
