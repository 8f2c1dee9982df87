// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/rows.h"

static void put_known(json_object *row, const char *key, bool known, int64_t value)
{
	if (known)
		put_int(row, key, value);
	else
		put_text(row, key, NULL);
}

void put_vm(json_object *row, const struct model *model, int32_t pid)
{
	put_known(row, "pid", pid, pid);
	put_text(row, "vm", pid ? model_vm_name(model, pid) : NULL);
}

void put_vcpu(json_object *row, const struct model *model, const struct vcpu *vcpu)
{
	put_vm(row, model, vcpu->pid);
	put_known(row, "vcpu", vcpu->id != SCHEMA_VCPU_UNKNOWN, vcpu->id);
	put_known(row, "tid", vcpu->tid, vcpu->tid);
}

void put_states(json_object *row, const uint64_t *spent, enum vcpu_state first)
{
	for (unsigned int state = first; state < NR_STATES; state++) {
		g_autofree char *key = g_strconcat(state_names[state], "_ns", NULL);

		put_uint(row, key, spent[state]);
	}
}

void put_period(json_object *document, int64_t begin, int64_t end)
{
	put_int(document, "begin_ns", begin);
	put_int(document, "end_ns", end);
	put_int(document, "duration_ns", end - begin);
}

int vcpu_compare(const struct vcpu *a, const struct vcpu *b)
{
	if (a->pid != b->pid)
		return COMPARE(a->pid, b->pid);
	return a->id != b->id ? COMPARE(a->id, b->id) : COMPARE(a->thread_key, b->thread_key);
}
