// SPDX-License-Identifier: GPL-2.0-only
#include "model/vm_files.h"

#include "base/text.h"
#include "model/vm_list.h"

struct resolving {
	const char *option;
	struct trace *trace;
	const struct filter *filter;
	GTree *list; /* read at the first need */
};

static bool read_list(struct resolving *r, GError **err)
{
	return r->list || (r->list = vm_list_read(r->trace, err));
}

static bool find_only_vm(struct resolving *r, const char *path, GArray **pids, GError **err)
{
	g_autofree char *there = NULL;

	if (!read_list(r, err))
		return false;
	for (GTreeNode *vm = g_tree_node_first(r->list); vm; vm = g_tree_node_next(vm))
		if (!r->filter || ids_select(r->filter->pids, GPOINTER_TO_INT(g_tree_node_key(vm))))
			ids_add(pids, GPOINTER_TO_INT(g_tree_node_key(vm)));
	/* A trace with no pids has one VM, as far as it can tell. */
	if (!g_tree_nnodes(r->list))
		ids_add(pids, 0);
	if (*pids && (*pids)->len == 1)
		return true;
	there = vm_list_text(r->list);
	return error_set(err, "say which VM of the trace this is for: %s VM:%s. %s", r->option,
			 path, there);
}

static bool find_vm(struct resolving *r, const char *vm, GArray **pids, GError **err)
{
	g_autofree char *name = text_safe(vm), *there = NULL;
	int64_t pid;
	bool is_pid = g_ascii_string_to_signed(vm, 10, 1, INT32_MAX, &pid, NULL);

	/* A pid costs no read of the whole trace. A name may be a number, too. */
	if (is_pid && filter_has_vm(r->trace, (int32_t)pid)) {
		ids_add(pids, pid);
		return true;
	}
	if (!read_list(r, err))
		return false;
	there = vm_list_text(r->list);
	return vm_list_find(r->list, name, pids) ||
	       error_set(err,
			 is_pid ? "%s: the trace has no VM with PID %s. %s"
				: "%s: the trace has no VM '%s'. %s",
			 r->option, name, there);
}

const char *vm_file_path(const char *spec)
{
	const char *colon = strchr(spec, ':');

	if (!colon || g_file_test(spec, G_FILE_TEST_EXISTS))
		return spec;
	/* A VM's name can hold a colon, and so can a path. */
	for (const char *c = colon; c; c = strchr(c + 1, ':'))
		if (g_file_test(c + 1, G_FILE_TEST_EXISTS))
			return c + 1;
	return colon + 1;
}

static bool resolve(struct resolving *r, const char *spec, GArray *files, GError **err)
{
	struct vm_file file = { .path = vm_file_path(spec) };
	g_autofree char *vm = file.path == spec ? NULL : g_strndup(spec, file.path - spec - 1);
	g_autoptr(GArray) pids = NULL;

	if (!*file.path || (vm && !*vm))
		return error_set(err, "%s takes VM:FILE, not '%s'", r->option, spec);
	if (!(vm ? find_vm(r, vm, &pids, err) : find_only_vm(r, spec, &pids, err)))
		return false;
	for (unsigned int i = 0; i < pids->len; i++) {
		file.pid = (int32_t)ids_at(pids, i);
		g_array_append_val(files, file);
	}
	return true;
}

GArray *vm_files_resolve(const char *option, const GPtrArray *specs, struct trace *trace,
			 const struct filter *filter, GError **err)
{
	g_autoptr(GArray) files = g_array_new(false, false, sizeof(struct vm_file));
	struct resolving r = { option, trace, filter, NULL };
	bool ok = true;

	for (unsigned int i = 0; ok && specs && i < specs->len; i++)
		ok = resolve(&r, specs->pdata[i], files, err);
	g_clear_pointer(&r.list, g_tree_unref);
	return ok ? g_steal_pointer(&files) : NULL;
}
