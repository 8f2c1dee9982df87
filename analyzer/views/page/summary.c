// SPDX-License-Identifier: GPL-2.0-only
#include "views/page/summary.h"

#include "analysis/report.h"
#include "analysis/vcpus.h"
#include "views/page/activity.h"
#include "output/output.h"

/* These keep the page under 5 MB whatever the trace holds. */
#define MAX_VIEWS_BYTES 4000000
#define MAX_ROWS 256
#define MAX_LOST_RANGES 1000

struct vm_total {
	int64_t pid;
	uint64_t exits;
};

struct sources {
	struct model *model;
	struct activity *activity;
	json_object *all, *by_vm, *vcpus;
};

/* Shares one VM's rows with the view. */
static void put_rows(json_object *view, const char *key, json_object *document, int64_t pid)
{
	g_autofree char *more_key = g_strconcat("more_", key, NULL);
	json_object *rows = put_array(view, key);
	size_t count = document ? json_object_array_length(document_rows(document)) : 0, more = 0;

	for (size_t i = 0; i < count; i++) {
		json_object *row = json_object_array_get_idx(document_rows(document), i);

		if (pid != ALL_VMS && pid != (int64_t)get_uint(row, "pid"))
			continue;
		if (json_object_array_length(rows) < MAX_ROWS)
			json_object_array_add(rows, json_object_get(row));
		else
			more++;
		json_object_object_del(row, "preempted_by");
	}
	put_uint(view, more_key, more);
}

static json_object *view_create(const struct sources *sources, struct vm_total vm)
{
	json_object *view = json_object_new_object();

	if (vm.pid != ALL_VMS) {
		put_int(view, "pid", vm.pid);
		put_text(view, "vm", model_vm_name(sources->model, (int32_t)vm.pid));
	}
	put_uint(view, "exits", vm.exits);
	put_rows(view, "rows", vm.pid == ALL_VMS ? sources->all : sources->by_vm, vm.pid);
	put_rows(view, "vcpus", sources->vcpus, vm.pid);
	activity_put(sources->activity, vm.pid, view);
	return view;
}

static int by_exits(const void *left, const void *right)
{
	const struct vm_total *a = left, *b = right;

	if (a->exits != b->exits)
		return a->exits > b->exits ? -1 : 1;
	return (a->pid > b->pid) - (a->pid < b->pid);
}

/* struct vm_total: all VMs together, then each, busiest first. */
static GList *count_exits(json_object *rows)
{
	g_autoptr(GHashTable) vms = g_hash_table_new(g_int64_hash, g_int64_equal);
	struct vm_total *all = g_new0(struct vm_total, 1);

	all->pid = ALL_VMS;
	for (size_t i = 0; i < json_object_array_length(rows); i++) {
		json_object *row = json_object_array_get_idx(rows, i);
		struct vm_total key = { .pid = (int64_t)get_uint(row, "pid") };
		struct vm_total *vm = g_hash_table_lookup(vms, &key);

		if (!vm) {
			vm = g_memdup2(&key, sizeof(key));
			g_hash_table_add(vms, vm);
		}
		vm->exits += get_uint(row, "count");
		all->exits += get_uint(row, "count");
	}
	return g_list_prepend(g_list_sort(g_hash_table_get_values(vms), by_exits), all);
}

/* In the page, where each "<" takes six bytes. */
static size_t size_of(json_object *view)
{
	size_t size = 0;

	for (const char *c = json_object_to_json_string_ext(view, JSON_C_TO_STRING_PLAIN); *c; c++)
		size += *c == '<' ? 6 : 1;
	return size;
}

static void put_views(json_object *summary, const struct sources *sources)
{
	GList *vms = count_exits(document_rows(sources->by_vm));
	json_object *views = put_array(summary, "views");
	size_t bytes = 0;

	put_uint(summary, "vms", g_list_length(vms) - 1);
	for (const GList *l = vms; l; l = l->next) {
		json_object *view = view_create(sources, *(struct vm_total *)l->data);

		bytes += size_of(view);
		if (l != vms && bytes > MAX_VIEWS_BYTES) {
			json_object_put(view);
			break;
		}
		json_object_array_add(views, view);
	}
	g_list_free_full(vms, g_free);
}

static int by_begin(const void *left, const void *right)
{
	const struct loss_range *a = left, *b = right;

	return (a->begin > b->begin) - (a->begin < b->begin);
}

/* Ranges too close for the chart to tell apart become one. */
static void put_loss(json_object *summary, const struct model *model)
{
	g_autoptr(GArray) ranges = g_array_copy(model->loss.ranges);
	int64_t near = (model->end - model->begin) / MAX_LOST_RANGES, until = 0;
	json_object *lost = document_loss(&model->loss), *marks = put_array(lost, "ranges");
	json_object *mark = NULL;

	json_object_object_add(summary, "lost", lost);
	g_array_sort(ranges, by_begin);
	for (unsigned int i = 0; i < ranges->len; i++) {
		const struct loss_range *range = &g_array_index(ranges, struct loss_range, i);
		int64_t begin = MAX(range->begin, model->begin), end = MIN(range->end, model->end);

		if (begin > end)
			continue;
		if (!mark || begin > until + near) {
			mark = append_object(marks);
			put_int(mark, "from_ns", begin - model->begin);
			until = end;
		}
		until = MAX(until, end);
		put_int(mark, "to_ns", until - model->begin);
	}
}

static json_object *summarize(struct model *model, struct activity *activity, struct report *all,
			      struct report *by_vm)
{
	json_object *summary = json_object_new_object();
	g_autoptr(GError) no_vcpus = NULL;
	struct sources sources = {
		.model = model,
		.activity = activity,
		.all = report_document(&all, 1),
		.by_vm = report_document(&by_vm, 1),
		.vcpus = vcpus_check(model, &no_vcpus) ? vcpus_document(model) : NULL,
	};

	put_text(summary, "version", VERSION);
	put_text(summary, "host", model->hostname);
	put_text(summary, "isa", model->names->isa);
	put_text(summary, "begin", time_text(model->begin).text);
	put_int(summary, "duration_ns", MAX(model->end - model->begin, 0));
	put_text(summary, "no_vcpus", no_vcpus ? no_vcpus->message : NULL);
	json_object_object_add(summary, "missing",
			       json_object_get(json_object_object_get(sources.vcpus, "missing")));
	put_loss(summary, model);
	put_views(summary, &sources);
	json_object_put(sources.all);
	json_object_put(sources.by_vm);
	json_object_put(sources.vcpus);
	return summary;
}

json_object *summary_read(struct trace *trace, const struct filter *filter, GError **err)
{
	struct model *model = model_create(filter);
	struct report *all = report_create(model, &(struct report_options){ .histogram = true });
	struct report *by_vm =
		report_create(model, &(struct report_options){ .by = BY_VM, .histogram = true });
	struct activity *activity = activity_create(model);
	json_object *summary = NULL;

	model->follow = FOLLOW_STATES;
	if (model_read(model, trace, err) && model_require_exits(model, err)) {
		model_finish(model);
		summary = summarize(model, activity, all, by_vm);
	}
	activity_destroy(activity);
	report_destroy(by_vm);
	report_destroy(all);
	model_destroy(model);
	return summary;
}
