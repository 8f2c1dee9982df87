// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/vcpus.h"

#include "analysis/rows.h"

bool vcpus_check(const struct model *model, GError **err)
{
	if (!model_has_event(model, "kvm_entry") || !model_has_event(model, "kvm_exit"))
		return error_set(
			err,
			"vcpus needs kvm_x86_entry and kvm_x86_exit (kvm_arm64_*, kvm_riscv_*), which were not both recorded. Record with 'lttng-kvm record', without --light");
	return model_require_guests(model, err);
}

static int by_time_taken(const void *left, const void *right)
{
	const struct preemptor *a = left, *b = right;

	return a->ns != b->ns ? COMPARE(b->ns, a->ns) : COMPARE(a->tid, b->tid);
}

static void put_preemptors(json_object *row, const struct vcpu *vcpu)
{
	g_autoptr(GList) sorted =
		vcpu->preemptors
			? g_list_sort(g_hash_table_get_values(vcpu->preemptors), by_time_taken)
			: NULL;
	json_object *tasks = put_array(row, "preempted_by");

	for (const GList *l = sorted; l; l = l->next) {
		const struct preemptor *preemptor = l->data;
		json_object *task = append_object(tasks);

		put_int(task, "tid", preemptor->tid);
		put_text(task, "name", preemptor->name);
		put_uint(task, "ns", preemptor->ns);
	}
}

static void put_missing(json_object *document, const struct model *model)
{
	static const struct {
		const char *name, *kernel_name, *or_else;
	} helpful[] = {
		{ "kvm_userspace_exit", "kvm_userspace_exit", "" },
		{ "kvm_*_vcpu_wakeup", "kvm_vcpu_wakeup", "" },
		{ "sched_switch", "sched_switch", "" },
		{ "sched_wakeup", "sched_wakeup", "sched_waking" },
	};
	json_object *missing = put_array(document, "missing");

	for (size_t i = 0; i < G_N_ELEMENTS(helpful); i++)
		if (!model_has_event(model, helpful[i].kernel_name) &&
		    !model_has_event(model, helpful[i].or_else))
			json_object_array_add(missing, json_object_new_string(helpful[i].name));
}

static int by_identity(const void *a, const void *b)
{
	return vcpu_compare(*(struct vcpu *const *)a, *(struct vcpu *const *)b);
}

json_object *vcpus_document(struct model *model)
{
	g_autoptr(GPtrArray) sorted = g_ptr_array_new();
	json_object *document = document_create(&model->loss);

	put_period(document, model->begin, model->end);
	put_missing(document, model);
	g_ptr_array_extend(sorted, model->vcpus, NULL, NULL);
	g_ptr_array_sort(sorted, by_identity);
	for (unsigned int i = 0; i < sorted->len; i++) {
		const struct vcpu *vcpu = sorted->pdata[i];
		uint64_t total = 0;
		json_object *row;

		for (int state = 0; state < NR_STATES; state++)
			total += vcpu->spent[state];
		if (!total || !model_selects(model, vcpu))
			continue;
		row = append_object(document_rows(document));
		put_vcpu(row, model, vcpu);
		put_uint(row, "total_ns", total);
		put_states(row, vcpu->spent, STATE_GUEST);
		put_preemptors(row, vcpu);
	}
	return document;
}
