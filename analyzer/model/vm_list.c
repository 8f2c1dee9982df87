// SPDX-License-Identifier: GPL-2.0-only
#include "model/vm_list.h"

#include "model/private.h"

#define MAX_LISTED 20
#define FIRST_EXITS 65536

static int compare_ids(const void *a, const void *b, void *unused)
{
	return (GPOINTER_TO_INT(a) > GPOINTER_TO_INT(b)) -
	       (GPOINTER_TO_INT(a) < GPOINTER_TO_INT(b));
}

GTree *vm_list_create(void)
{
	return g_tree_new_full(compare_ids, NULL, NULL, g_free);
}

void vm_list_add(GTree *list, const struct model *model)
{
	for (unsigned int i = 0; i < model->vms->len; i++) {
		int32_t pid = ((const struct vm *)model->vms->pdata[i])->pid;
		const char *name = model_vm_name(model, pid);

		if (pid && (name || !g_tree_lookup_node(list, GINT_TO_POINTER(pid))))
			g_tree_insert(list, GINT_TO_POINTER(pid), g_strdup(name));
	}
}

static void stop_early(void *data, const struct vm_exit *exit)
{
	struct model *model = data;

	model->stop |= model->nr_exits >= FIRST_EXITS;
}

static GTree *read_list(struct trace *trace, bool is_whole, GError **err)
{
	g_autoptr(model_t) model = model_create(NULL);
	GTree *list;

	model->private->quiet = true;
	model->progress = NULL;
	if (!is_whole)
		model_observe(model, &(struct observer){ .data = model, .exit = stop_early });
	if (!model_read(model, trace, err))
		return NULL;
	list = vm_list_create();
	vm_list_add(list, model);
	return list;
}

GTree *vm_list_read(struct trace *trace, GError **err)
{
	return read_list(trace, true, err);
}

GTree *vm_list_read_start(struct trace *trace, GError **err)
{
	return read_list(trace, false, err);
}

bool vm_list_find(GTree *list, const char *name, GArray **pids)
{
	bool found = false;

	for (GTreeNode *vm = g_tree_node_first(list); vm; vm = g_tree_node_next(vm)) {
		if (g_strcmp0(g_tree_node_value(vm), name) != 0)
			continue;
		found = true;
		if (pids)
			ids_add(pids, GPOINTER_TO_INT(g_tree_node_key(vm)));
	}
	return found;
}

char *vm_list_text(GTree *list)
{
	GString *text = g_string_new(g_tree_nnodes(list) ? "It has " : "It names none at all");
	int count = 0;

	for (GTreeNode *n = g_tree_node_first(list); n && count < MAX_LISTED;
	     n = g_tree_node_next(n)) {
		g_string_append_printf(text, "%s%d", count++ ? ", " : "",
				       GPOINTER_TO_INT(g_tree_node_key(n)));
		if (g_tree_node_value(n))
			g_string_append_printf(text, " (%s)", (char *)g_tree_node_value(n));
	}
	if (count < g_tree_nnodes(list))
		g_string_append_printf(text, " and %d more", g_tree_nnodes(list) - count);
	return g_string_free(text, false);
}
