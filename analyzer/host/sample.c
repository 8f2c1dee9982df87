// SPDX-License-Identifier: GPL-2.0-only
#include "host/sample.h"

#include <inttypes.h>

#define UNKNOWN_REASON "(unknown)"
#define NO_EXITS "(no exits)"

/* Finds a report's rows by their VM or vCPU, and their name. */
struct index {
	struct result *result;
	bool by_vcpu;
	GHashTable *rows; /* key_of() -> the row's number */
};

/* With no name, it stands for any row of that owner. */
static char *key_of(const struct index *index, const struct owner *owner, const char *name)
{
	return g_strdup_printf("%" PRId64 "/%" PRId64 "/%" PRId64 "/%s", owner->pid.value,
			       index->by_vcpu ? owner->vcpu.value : 0,
			       index->by_vcpu ? owner->tid.value : 0, name ? name : "");
}

static struct report_row *row_number(const struct index *index, unsigned int number)
{
	return &g_array_index(index->result->rows, struct report_row, number);
}

static void index_row(struct index *index, unsigned int number)
{
	const struct report_row *row = row_number(index, number);

	g_hash_table_insert(index->rows, key_of(index, &row->owner, NULL),
			    GUINT_TO_POINTER(number));
	g_hash_table_insert(index->rows, key_of(index, &row->owner, row->name),
			    GUINT_TO_POINTER(number));
}

static struct report_row *row_for(struct index *index, const struct listed_vcpu *vcpu)
{
	const char *name = !vcpu->open ? NULL : vcpu->name ? vcpu->name : UNKNOWN_REASON;
	g_autofree char *key = key_of(index, &vcpu->owner, name);
	struct report_row *row;
	void *number;

	if (g_hash_table_lookup_extended(index->rows, key, NULL, &number))
		return row_number(index, GPOINTER_TO_UINT(number));
	row = rows_append(index->result->rows);
	row->has_vm = true;
	row->has_vcpu = index->by_vcpu;
	row->owner = index->by_vcpu ? vcpu->owner : (struct owner){ .pid = vcpu->owner.pid };
	row->name = row->label = result_text(index->result, name ? name : NO_EXITS);
	row->id = vcpu->id;
	row->halt = vcpu->halt;
	index_row(index, index->result->rows->len - 1);
	return row;
}

/* The exits come in their order of interest, so a row keeps the first. */
static void add_open_exit(struct index *index, const struct listed_vcpu *exit)
{
	struct report_row *row = row_for(index, exit);

	if (row->open++)
		return;
	row->open_ns = exit->open_ns;
	row->stuck = !exit->halt;
}

static void add_listed(struct result *result, bool by_vcpu, const GArray *open_exits,
		       const GArray *listed)
{
	g_autoptr(GHashTable) rows = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	struct index index = { result, by_vcpu, rows };

	for (unsigned int i = 0; i < result->rows->len; i++)
		index_row(&index, i);
	for (unsigned int i = 0; i < open_exits->len; i++)
		add_open_exit(&index, &g_array_index(open_exits, struct listed_vcpu, i));
	for (unsigned int i = 0; i < listed->len; i++)
		row_for(&index, &g_array_index(listed, struct listed_vcpu, i));
}

static void name_owner(struct result *result, struct owner *owner, struct vm_names *names)
{
	owner->vm = result_text(result, vm_names_get(names, (int)owner->pid.value));
}

static int by_pid(const void *left, const void *right)
{
	const struct report_row *a = left, *b = right;

	return COMPARE(a->owner.pid.value, b->owner.pid.value);
}

static void finish_rows(struct result *result, int64_t duration_ns, struct vm_names *names)
{
	result->period.duration_ns = duration_ns;
	g_array_sort(result->rows, by_pid);
	for (unsigned int i = 0; i < result->rows->len; i++) {
		struct report_row *row = &g_array_index(result->rows, struct report_row, i);

		name_owner(result, &row->owner, names);
		row->has_rate = row->is_live = true;
		row->per_second = (double)row->count * NS_PER_SECOND / (double)duration_ns;
	}
}

static int by_interest(const void *left, const void *right)
{
	const struct listed_vcpu *a = left, *b = right;

	return a->halt != b->halt ? a->halt - b->halt : COMPARE(b->open_ns, a->open_ns);
}

static GArray *pick_open_exits(struct result *result, const GArray *listed, struct vm_names *names)
{
	GArray *exits = result_array(result, sizeof(struct listed_vcpu));

	for (unsigned int i = 0; i < listed->len; i++) {
		struct listed_vcpu vcpu = g_array_index(listed, struct listed_vcpu, i);

		if (!vcpu.open)
			continue;
		name_owner(result, &vcpu.owner, names);
		g_array_append_val(exits, vcpu);
	}
	g_array_sort(exits, by_interest);
	return exits;
}

void sample_set(struct sample *sample, struct report_result *by_vm, struct report_result *by_vcpu,
		int64_t duration_ns, const GArray *listed, struct vm_names *names)
{
	sample_clear(sample);
	sample->by_vm = by_vm;
	sample->by_vcpu = by_vcpu;
	sample->open_exits = pick_open_exits(&by_vm->common, listed, names);
	add_listed(&by_vm->common, false, sample->open_exits, listed);
	add_listed(&by_vcpu->common, true, sample->open_exits, listed);
	finish_rows(&by_vm->common, duration_ns, names);
	finish_rows(&by_vcpu->common, duration_ns, names);
}

void sample_clear(struct sample *sample)
{
	result_destroy(sample->by_vm);
	result_destroy(sample->by_vcpu);
	*sample = (struct sample){};
}
