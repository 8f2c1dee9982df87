// SPDX-License-Identifier: GPL-2.0-only
#include "views/page/activity.h"

#include <inttypes.h>

#include "output/output.h"

#define NR_BINS 256
#define NR_SERIES 7
#define NR_SLOWEST 15

struct slow_exit {
	struct vm_exit exit;
	uint64_t spent[NR_STATES];
};

/* One VM's exits for one reason. Which reasons are halts is known only after reading. */
struct series {
	uint64_t key; /* PID and reason */
	uint64_t count, bins[NR_BINS];
	GArray *slowest; /* struct slow_exit, slowest first */
};

struct activity {
	struct model *model;
	GHashTable *series;
	unsigned int bin_shift; /* grows with the trace, whose end is not known ahead */
};

static void series_destroy(void *series)
{
	g_array_unref(((struct series *)series)->slowest);
	g_free(series);
}

static GHashTable *series_table(void)
{
	return g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, series_destroy);
}

static struct series *series_of(GHashTable *table, uint64_t key)
{
	struct series *series = g_hash_table_lookup(table, &key);

	if (!series) {
		series = g_new0(struct series, 1);
		series->key = key;
		series->slowest = g_array_new(false, false, sizeof(struct slow_exit));
		g_hash_table_insert(table, &series->key, series);
	}
	return series;
}

static void halve_bins(void *key, void *value, void *data)
{
	uint64_t *bins = ((struct series *)value)->bins;

	for (size_t i = 0; i < NR_BINS; i++)
		bins[i] = i < NR_BINS / 2 ? bins[2 * i] + bins[2 * i + 1] : 0;
}

/* Widens the bins until one holds this time. */
static unsigned int bin_of(struct activity *activity, int64_t time)
{
	uint64_t since = MAX(time - activity->model->begin, 0);

	for (; since >> activity->bin_shift >= NR_BINS; activity->bin_shift++)
		g_hash_table_foreach(activity->series, halve_bins, NULL);
	return since >> activity->bin_shift;
}

static void keep_if_slow(GArray *slowest, const struct vm_exit *exit, const uint64_t *spent)
{
	unsigned int at = slowest->len;
	struct slow_exit slow;

	while (at &&
	       g_array_index(slowest, struct slow_exit, at - 1).exit.duration < exit->duration)
		at--;
	if (at == NR_SLOWEST)
		return;
	slow = (struct slow_exit){ .exit = *exit };
	if (spent)
		memcpy(slow.spent, spent, sizeof(slow.spent));
	g_array_insert_val(slowest, at, slow);
	g_array_set_size(slowest, MIN(slowest->len, NR_SLOWEST));
}

static void count_exit(void *data, const struct vm_exit *exit)
{
	struct activity *activity = data;
	struct series *series =
		series_of(activity->series, (uint64_t)exit->vcpu->pid << 32 | exit->reason);
	unsigned int bin = bin_of(activity, exit->time);

	series->count++;
	series->bins[bin]++;
	if (exit->timed)
		keep_if_slow(series->slowest, exit, exit->spent);
}

struct activity *activity_create(struct model *model)
{
	struct activity *activity = g_new0(struct activity, 1);

	activity->model = model;
	activity->series = series_table();
	model_observe(model, &(struct observer){ .data = activity, .exit = count_exit });
	return activity;
}

void activity_destroy(struct activity *activity)
{
	g_hash_table_unref(activity->series);
	g_free(activity);
}

static void add_bins(struct series *into, const struct series *from)
{
	into->count += from->count;
	for (unsigned int i = 0; i < NR_BINS; i++)
		into->bins[i] += from->bins[i];
}

static int by_count(const void *left, const void *right)
{
	const struct series *a = left, *b = right;

	if (a->count != b->count)
		return a->count > b->count ? -1 : 1;
	return a->key < b->key ? -1 : 1;
}

static void put_bins(json_object *row, const struct series *series, unsigned int nr_bins)
{
	json_object *counts = put_array(row, "counts");

	for (unsigned int i = 0; i < nr_bins; i++)
		json_object_array_add(counts, json_object_new_uint64(series->bins[i]));
}

static void put_series(struct model *model, GHashTable *by_reason, unsigned int nr_bins,
		       json_object *rows)
{
	g_autoptr(GList) sorted = g_list_sort(g_hash_table_get_values(by_reason), by_count);
	struct series rest = {};
	json_object *row;

	for (const GList *l = sorted; l; l = l->next) {
		const struct series *series = l->data;

		if (json_object_array_length(rows) == NR_SERIES) {
			add_bins(&rest, series);
			continue;
		}
		row = append_object(rows);
		put_text(row, "name", model_reason_name(model, series->key));
		put_uint(row, "id", series->key);
		put_bins(row, series, nr_bins);
	}
	if (rest.count) {
		row = append_object(rows);
		put_text(row, "name", "other reasons");
		put_bins(row, &rest, nr_bins);
	}
}

static void put_slow_exit(struct model *model, const struct slow_exit *slow, json_object *row)
{
	const struct vm_exit *exit = &slow->exit;
	char text[32];

	put_text(row, "name", model_reason_name(model, exit->reason));
	put_int(row, "at_ns", exit->time - model->begin);
	put_uint(row, "duration_ns", exit->duration);
	put_int(row, "pid", exit->vcpu->pid);
	put_text(row, "vm", model_vm_name(model, exit->vcpu->pid));
	put_uint(row, "vcpu", exit->vcpu->id);
	g_snprintf(text, sizeof(text), "0x%" PRIx64, exit->guest_rip);
	put_text(row, "guest_rip", exit->guest_rip ? text : NULL);
	for (int state = 0; state < NR_STATES; state++) {
		g_snprintf(text, sizeof(text), "%s_ns", state_names[state]);
		if (slow->spent[state])
			put_uint(row, text, slow->spent[state]);
	}
}

void activity_put(struct activity *activity, int64_t pid, json_object *view)
{
	g_autoptr(GArray) slowest = g_array_new(false, false, sizeof(struct slow_exit));
	g_autoptr(GHashTable) by_reason = series_table();
	struct model *model = activity->model;
	unsigned int nr_bins = bin_of(activity, model->end) + 1;
	json_object *rows = put_array(view, "slowest");
	GHashTableIter iterator;
	void *value;

	g_hash_table_iter_init(&iterator, activity->series);
	while (g_hash_table_iter_next(&iterator, NULL, &value)) {
		const struct series *series = value;
		const struct slow_exit *slow = (void *)series->slowest->data;
		uint32_t reason = series->key;

		if (pid != ALL_VMS && pid != (int32_t)(series->key >> 32))
			continue;
		add_bins(series_of(by_reason, reason), series);
		if (model_reason_is_halt(model, reason))
			continue;
		for (unsigned int i = 0; i < series->slowest->len; i++)
			keep_if_slow(slowest, &slow[i].exit, slow[i].spent);
	}
	for (unsigned int i = 0; i < slowest->len; i++)
		put_slow_exit(model, &g_array_index(slowest, struct slow_exit, i),
			      append_object(rows));
	put_uint(view, "bin_ns", 1ULL << activity->bin_shift);
	put_series(model, by_reason, nr_bins, put_array(view, "series"));
}
