// SPDX-License-Identifier: GPL-2.0-only
#include "host/roster.h"

/* Without the module's device nothing is listed, and a quiet vCPU is absent until its next exit. */
static bool is_present(const struct model *model, const struct vcpu *vcpu, int64_t since)
{
	return model_selects(model, vcpu) && model_vcpu_last_seen(vcpu) > since;
}

static struct listed_vcpu describe(struct model *model, const struct vcpu *vcpu,
				   struct result *result)
{
	struct listed_vcpu listed = { .owner = owner_of_vcpu(result, model, vcpu) };
	struct vm_exit exit;

	if (!model_open_exit(model, vcpu, &exit) || exit.duration < ROSTER_OPEN_MIN_NS)
		return listed;
	listed.open = true;
	listed.open_ns = exit.duration;
	listed.state = model_vcpu_listed_state(vcpu);
	listed.halt = exit.idle;
	listed.id = optional_uint(!exit.unseen, exit.reason);
	if (!exit.unseen)
		listed.name = result_text(result, model_reason_name(model, exit.reason));
	return listed;
}

static int by_identity(const void *left, const void *right)
{
	return vcpu_compare(*(struct vcpu *const *)left, *(struct vcpu *const *)right);
}

GArray *roster_list(struct model *model, int64_t since, struct result *result)
{
	GArray *listed = result_array(result, sizeof(struct listed_vcpu));
	g_autoptr(GPtrArray) present = g_ptr_array_new();

	for (unsigned int i = 0; i < model->vcpus->len; i++)
		if (is_present(model, model->vcpus->pdata[i], since))
			g_ptr_array_add(present, model->vcpus->pdata[i]);
	g_ptr_array_sort(present, by_identity);
	for (unsigned int i = 0; i < present->len; i++) {
		struct listed_vcpu vcpu = describe(model, present->pdata[i], result);

		g_array_append_val(listed, vcpu);
	}
	return listed;
}

struct interval {
	const struct model *model;
	int64_t since;
};

static bool is_absent(void *data, const struct vcpu *vcpu)
{
	const struct interval *interval = data;

	return !is_present(interval->model, vcpu, interval->since);
}

void roster_forget_absent(struct model *model, int64_t since)
{
	model_forget_vcpus(model, is_absent, &(struct interval){ model, since });
}
