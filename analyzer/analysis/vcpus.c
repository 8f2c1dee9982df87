// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/vcpus.h"

static const struct need needs[] = {
	{ .event = "kvm_*_entry", .level = NEED_REQUIRED },
	{ .event = "kvm_*_exit", .level = NEED_REQUIRED },
	NEEDS_OF_STATES(NEED_WANTED),
	NEEDS_OF_NAMES,
	{},
};

static bool check(const struct analysis *vcpus, GError **err)
{
	g_autoptr(GPtrArray) unmet = needs_unmet(needs, NEED_REQUIRED, vcpus->model);
	g_autofree char *required = needs_text(needs, NEED_REQUIRED);
	g_autofree char *others = needs_other_arches_text();

	if (unmet->len)
		return error_set(
			err,
			"vcpus needs %s (%s), which were not both recorded. Record with 'lttng-kvm record', without --light",
			required, others);
	return model_require_guests(vcpus->model, err);
}

const struct analysis_type vcpus_analysis = { .name = "vcpus", .needs = needs, .check = check };

/* The model keeps the times itself, so this analysis has no state. */
struct analysis *vcpus_add(struct pass *pass)
{
	pass->model->follow = FOLLOW_STATES;
	return pass_add(pass, &vcpus_analysis, sizeof(struct analysis));
}

static int by_time_taken(const void *left, const void *right)
{
	const struct vcpus_task *a = left, *b = right;

	return a->ns != b->ns ? COMPARE(b->ns, a->ns) : COMPARE(a->tid, b->tid);
}

static GArray *list_preemptors(struct result *result, const struct vcpu *vcpu)
{
	g_autoptr(GList) all = vcpu->preemptors ? g_hash_table_get_values(vcpu->preemptors) : NULL;
	GArray *tasks = result_array(result, sizeof(struct vcpus_task));

	for (const GList *l = all; l; l = l->next) {
		const struct preemptor *preemptor = l->data;
		struct vcpus_task task = {
			.tid = preemptor->tid,
			.name = result_text(result, preemptor->name),
			.ns = preemptor->ns,
		};

		g_array_append_val(tasks, task);
	}
	g_array_sort(tasks, by_time_taken);
	return tasks;
}

static void add_row(struct result *result, const struct model *model, const struct vcpu *vcpu)
{
	struct vcpus_row *row;
	uint64_t total = 0;

	for (int state = 0; state < NR_STATES; state++)
		total += vcpu->spent[state];
	if (!total || !model_selects(model, vcpu))
		return;
	row = rows_append(result->rows);
	row->owner = owner_of_vcpu(result, model, vcpu);
	row->total_ns = total;
	for (int state = 0; state < NR_STATES; state++) {
		row->spent[state] = vcpu->spent[state];
		row->percent[state] = 100 * (double)vcpu->spent[state] / (double)total;
	}
	row->preempted_by = list_preemptors(result, vcpu);
}

static int by_identity(const void *a, const void *b)
{
	return vcpu_compare(*(struct vcpu *const *)a, *(struct vcpu *const *)b);
}

struct result *vcpus_result(struct analysis *vcpus)
{
	struct model *model = vcpus->model;
	struct result *result = result_create(sizeof(*result), sizeof(struct vcpus_row), model);
	g_autoptr(GPtrArray) sorted = g_ptr_array_new();

	result->missing = needs_unmet(needs, NEED_WANTED, model);
	g_ptr_array_extend(sorted, model->vcpus, NULL, NULL);
	g_ptr_array_sort(sorted, by_identity);
	for (unsigned int i = 0; i < sorted->len; i++)
		add_row(result, model, sorted->pdata[i]);
	return result;
}
