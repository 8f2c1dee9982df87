// SPDX-License-Identifier: GPL-2.0-only
/*
 * KVM lists its VMs in debugfs, which only root can read and which need not be mounted. Anyone can
 * see that a process has been charged for time in a guest, but only after a clock tick there.
 */
#include "host/vm_search.h"

#include <stdlib.h>
#include <string.h>

#include "host/host.h"

#define KVM_DEBUGFS "/sys/kernel/debug/kvm"
/* In /proc/PID/stat, counted from the first field after the process's name. */
#define GUEST_TIME_FIELD 40

/* A new task is looked at when it is 1, 2, 4... steps old, until it has this age. */
#define MAX_AGE 128
#define MAX_NEW_TASKS 256
#define OLD_TASKS_PER_STEP 2

struct new_task {
	int32_t tid;
	unsigned int age;
};

struct vm_search {
	void (*found)(void *data, int32_t pid);
	void *data;
	GDir *proc; /* open at the next process to look at; may be NULL */
	int32_t last_tid; /* the latest that the kernel has given out */
	GArray *new_tasks;
	GHashTable *listed; /* the names that debugfs had at the last step */
};

static int32_t number_in(const char *text)
{
	return (int32_t)g_ascii_strtoll(text, NULL, 10);
}

static int32_t read_last_tid(void)
{
	g_autofree char *load = host_read("/proc/loadavg");
	const char *last = load ? strrchr(load, ' ') : NULL;

	return last ? number_in(last + 1) : 0;
}

struct vm_search *vm_search_create(void (*found)(void *data, int32_t pid), void *data)
{
	struct vm_search *search = g_new(struct vm_search, 1);

	*search = (struct vm_search){
		.found = found,
		.data = data,
		.proc = g_dir_open("/proc", 0, NULL),
		.last_tid = read_last_tid(),
		.new_tasks = g_array_new(false, false, sizeof(struct new_task)),
		.listed = g_hash_table_new(g_str_hash, g_str_equal),
	};
	return search;
}

void vm_search_destroy(struct vm_search *search)
{
	if (search->proc)
		g_dir_close(search->proc);
	g_array_unref(search->new_tasks);
	g_hash_table_unref(search->listed);
	g_free(search);
}

static void report(const struct vm_search *search, int64_t tid)
{
	if (host_find_process(&tid, NULL))
		search->found(search->data, (int32_t)tid);
}

/* Returns whether the task is worth another look: it exists, and has run no guest yet. */
static bool look_at(const struct vm_search *search, int32_t tid)
{
	g_autofree char *stat = host_read("/proc/%d/stat", tid);
	const char *field = stat ? strrchr(stat, ')') : NULL;

	for (int i = 0; field && i <= GUEST_TIME_FIELD; i++)
		field = strchr(field + 1, ' ');
	if (!field)
		return false;
	if (!g_ascii_strtoull(field + 1, NULL, 10))
		return true;
	report(search, tid);
	return false;
}

/* Each VM has a folder "TID-FD", after the thread that made it. */
static void look_in_debugfs(struct vm_search *search)
{
	GHashTable *listed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GDir) dir = g_dir_open(KVM_DEBUGFS, 0, NULL);
	const char *name;

	while (dir && (name = g_dir_read_name(dir))) {
		if (number_in(name) <= 0)
			continue;
		if (!g_hash_table_contains(search->listed, name))
			report(search, number_in(name));
		g_hash_table_add(listed, g_strdup(name));
	}
	g_hash_table_unref(search->listed);
	search->listed = listed;
}

/* False at the end of the list, which then starts again. */
static bool look_at_next(const struct vm_search *search)
{
	const char *name;

	if (!search->proc)
		return false;
	while ((name = g_dir_read_name(search->proc)))
		if (number_in(name) > 0) {
			look_at(search, number_in(name));
			return true;
		}
	g_dir_rewind(search->proc);
	return false;
}

void vm_search_all(struct vm_search *search)
{
	look_in_debugfs(search);
	while (look_at_next(search))
		;
}

/* Tasks that don't fit, or whose ids have wrapped around, wait for their turn among the old. */
static void note_new_tasks(struct vm_search *search)
{
	int32_t last = read_last_tid();

	for (int32_t tid = last; tid > search->last_tid && search->new_tasks->len < MAX_NEW_TASKS;
	     tid--)
		g_array_append_vals(search->new_tasks, &(struct new_task){ .tid = tid }, 1);
	search->last_tid = last;
}

void vm_search_step(struct vm_search *search)
{
	note_new_tasks(search);
	if (search->new_tasks->len)
		look_in_debugfs(search);
	for (unsigned int i = search->new_tasks->len; i--;) {
		struct new_task *task = &g_array_index(search->new_tasks, struct new_task, i);
		unsigned int age = ++task->age;

		if (!(age & (age - 1)) && (!look_at(search, task->tid) || age == MAX_AGE))
			g_array_remove_index_fast(search->new_tasks, i);
	}
	for (int i = 0; i < OLD_TASKS_PER_STEP; i++)
		look_at_next(search);
}
