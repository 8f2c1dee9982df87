// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/activity.h"

#include "analysis/slowest.h"
#include "base/hash.h"

#define NR_SERIES 7
#define NR_SLOWEST 15

static const struct need needs[] = {
	NEEDS_OF_EXITS,
	NEEDS_OF_STATES(NEED_OPTIONAL),
	NEEDS_OF_NAMES,
	{},
};

struct slow_exit {
	struct vm_exit exit;
	uint64_t rank;
	uint64_t spent[NR_STATES];
};

/* One VM's exits for one reason. Which reasons are halts is known only after reading. */
struct series {
	uint64_t key; /* PID and reason */
	uint64_t count, bins[ACTIVITY_BINS];
	GArray *slowest; /* struct slow_exit, slowest first */
	GArray *slowest_halts; /* the same, ranked as halts */
};

struct activity {
	struct analysis analysis;
	GHashTable *series;
	unsigned int bin_shift; /* grows with the trace, whose end is not known ahead */
};

static void series_destroy(void *series)
{
	g_array_unref(((struct series *)series)->slowest);
	g_array_unref(((struct series *)series)->slowest_halts);
	g_free(series);
}

static GHashTable *series_table(void)
{
	return g_hash_table_new_full(hash_u64, g_int64_equal, NULL, series_destroy);
}

static struct series *series_of(GHashTable *table, uint64_t key)
{
	struct series *series = g_hash_table_lookup(table, &key);

	if (!series) {
		series = g_new0(struct series, 1);
		series->key = key;
		series->slowest = g_array_new(false, false, sizeof(struct slow_exit));
		series->slowest_halts = g_array_new(false, false, sizeof(struct slow_exit));
		g_hash_table_insert(table, &series->key, series);
	}
	return series;
}

static void halve_bins(void *key, void *value, void *data)
{
	uint64_t *bins = ((struct series *)value)->bins;

	for (size_t i = 0; i < ACTIVITY_BINS; i++)
		bins[i] = i < ACTIVITY_BINS / 2 ? bins[2 * i] + bins[2 * i + 1] : 0;
}

/* Widens the bins until one holds this time. */
static unsigned int bin_of(struct activity *activity, int64_t time)
{
	uint64_t since = MAX(time - activity->analysis.model->begin, 0);

	for (; since >> activity->bin_shift >= ACTIVITY_BINS; activity->bin_shift++)
		g_hash_table_foreach(activity->series, halve_bins, NULL);
	return since >> activity->bin_shift;
}

static void keep_if_slow(GArray *slowest, const struct vm_exit *exit, const uint64_t *spent,
			 bool halt)
{
	uint64_t rank = slowest_rank(exit, halt);
	unsigned int at = slowest->len;
	struct slow_exit slow;

	while (rank && at && g_array_index(slowest, struct slow_exit, at - 1).rank < rank)
		at--;
	if (!rank || at == NR_SLOWEST)
		return;
	slow = (struct slow_exit){ .exit = *exit, .rank = rank };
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
	if (exit->halt)
		keep_if_slow(series->slowest_halts, exit, exit->spent, true);
	if (!exit->halt || exit->halt_by_reason)
		keep_if_slow(series->slowest, exit, exit->spent, false);
}

static void deinit(struct analysis *analysis)
{
	g_hash_table_unref(((struct activity *)analysis)->series);
}

const struct analysis_type activity_analysis = {
	.name = "activity",
	.needs = needs,
	.check = analysis_check_exits,
	.deinit = deinit,
};

struct analysis *activity_add(struct pass *pass)
{
	struct activity *activity = pass_add(pass, &activity_analysis, sizeof(*activity));

	activity->series = series_table();
	pass->model->follow = FOLLOW_STATES;
	model_observe(pass->model, &(struct observer){ .data = activity, .exit = count_exit });
	return &activity->analysis;
}

static void add_bins(struct series *into, const struct series *from)
{
	into->count += from->count;
	for (unsigned int i = 0; i < ACTIVITY_BINS; i++)
		into->bins[i] += from->bins[i];
}

static int by_count(const void *left, const void *right)
{
	const struct series *a = left, *b = right;

	if (a->count != b->count)
		return a->count > b->count ? -1 : 1;
	return a->key < b->key ? -1 : 1;
}

static void add_row(struct result *result, const char *name, struct optional_uint id,
		    const struct series *series)
{
	struct activity_row *row = rows_append(result->rows);

	row->name = result_text(result, name);
	row->id = id;
	memcpy(row->counts, series->bins, sizeof(row->counts));
}

static void add_rows(struct result *result, struct model *model, GHashTable *by_reason)
{
	g_autoptr(GList) sorted = g_list_sort(g_hash_table_get_values(by_reason), by_count);
	struct series rest = {};

	for (const GList *l = sorted; l; l = l->next) {
		const struct series *series = l->data;

		if (result->rows->len < NR_SERIES)
			add_row(result, model_reason_name(model, series->key),
				optional_uint(true, series->key), series);
		else
			add_bins(&rest, series);
	}
	if (rest.count)
		add_row(result, "other reasons", (struct optional_uint){}, &rest);
}

static void add_slow_exit(struct activity_result *result, struct model *model,
			  const struct slow_exit *slow)
{
	const struct vm_exit *exit = &slow->exit;
	struct activity_exit row = {
		.name = result_text(&result->common,
				    exit->unseen ? NULL : model_reason_name(model, exit->reason)),
		.at_ns = exit->time - model->begin,
		.duration_ns = exit->duration,
		.stall_ns = model_exit_stall(model, exit),
		.open = exit->open,
		.pid = exit->vcpu->pid,
		.vm = result_text(&result->common, model_vm_name(model, exit->vcpu->pid)),
		.vcpu = exit->vcpu->id,
		.guest_rip = optional_uint(exit->guest_rip, exit->guest_rip),
	};

	memcpy(row.spent, slow->spent, sizeof(row.spent));
	g_array_append_val(result->slowest, row);
}

/* Adds those of a series' exits that are halts, or those that are not. */
static void merge_slow(GArray *slowest, struct model *model, const GArray *of_series, bool halts)
{
	for (unsigned int i = 0; i < of_series->len; i++) {
		const struct slow_exit *slow = &g_array_index(of_series, struct slow_exit, i);

		if (model_exit_is_halt(model, &slow->exit) == halts)
			keep_if_slow(slowest, &slow->exit, slow->spent, halts);
	}
}

static void merge_open(GArray *slowest, struct model *model, int64_t pid)
{
	for (unsigned int i = 0; i < model->vcpus->len; i++) {
		const struct vcpu *vcpu = model->vcpus->pdata[i];
		struct vm_exit exit;

		if ((pid == ALL_VMS || pid == vcpu->pid) && model_open_exit(model, vcpu, &exit) &&
		    !exit.maybe_ended)
			keep_if_slow(slowest, &exit, exit.spent, model_exit_is_halt(model, &exit));
	}
}

static void measure_bins(struct activity_result *result, const struct model *model)
{
	struct intervals unrecorded = {};

	model_unrecorded(model, NULL, &unrecorded);
	for (unsigned int bin = 0; bin < result->nr_bins; bin++) {
		int64_t begin = model->begin + (int64_t)(bin * result->bin_ns);

		result->recorded_ns[bin] =
			intervals_outside(&unrecorded, begin, begin + (int64_t)result->bin_ns);
	}
	intervals_clear(&unrecorded);
}

struct activity_result *activity_result(struct analysis *analysis, int64_t pid)
{
	g_autoptr(GArray) slowest = g_array_new(false, false, sizeof(struct slow_exit));
	g_autoptr(GHashTable) by_reason = series_table();
	struct activity *activity = (struct activity *)analysis;
	struct model *model = analysis->model;
	struct activity_result *result =
		result_create(sizeof(*result), sizeof(struct activity_row), NULL);
	GHashTableIter iterator;
	void *value;

	result->common.period = period_of(model);
	result->nr_bins = bin_of(activity, model->end) + 1;
	result->bin_ns = 1ULL << activity->bin_shift;
	measure_bins(result, model);
	result->slowest = result_array(&result->common, sizeof(struct activity_exit));
	g_hash_table_iter_init(&iterator, activity->series);
	while (g_hash_table_iter_next(&iterator, NULL, &value)) {
		const struct series *series = value;
		uint32_t reason = series->key;

		if (pid != ALL_VMS && pid != (int32_t)(series->key >> 32))
			continue;
		add_bins(series_of(by_reason, reason), series);
		merge_slow(slowest, model, series->slowest, false);
		merge_slow(slowest, model, series->slowest_halts, true);
	}
	merge_open(slowest, model, pid);
	for (unsigned int i = 0; i < slowest->len; i++)
		add_slow_exit(result, model, &g_array_index(slowest, struct slow_exit, i));
	add_rows(&result->common, model, by_reason);
	return result;
}
