// SPDX-License-Identifier: GPL-2.0-only
/* Names the tallies of one or more traces, adds up those that match, and sorts them. */
#include <inttypes.h>

#include "analysis/tally.h"

/* A row in the making. */
struct draft {
	struct model *model;
	unsigned int trace;
	char *name;
	bool is_halt, knows_halts;
	const struct tally *tally;
	struct tally *sum; /* replaces `tally` once a second trace adds to it */
	uint64_t rank;
};

static void free_draft(void *data)
{
	struct draft *row = data;

	if (row->sum)
		histogram_clear(&row->sum->durations);
	g_free(row->sum);
	g_free(row->name);
	g_free(row);
}

static char *name_of(const struct report *report, const struct tally_key *key)
{
	if (key->access == ACCESS_OTHERS)
		return g_strdup("others");
	return report->kind->row_name(report->analysis.model, key);
}

static bool is_halt(const struct report *report, const struct tally_key *key)
{
	return key->access != ACCESS_OTHERS && report->kind->is_halt &&
	       report->kind->is_halt(report->analysis.model, key);
}

/* Traces are matched by name as well as id: each vendor has its own numbers. */
static void collect(GPtrArray *rows, GHashTable *by_name, const struct report *report,
		    unsigned int trace)
{
	struct model *model = report->analysis.model;
	int by = report->options.by;
	const struct tally *tally;
	GHashTableIter iter;

	g_hash_table_iter_init(&iter, report->tallies);
	while (g_hash_table_iter_next(&iter, (void **)&tally, NULL)) {
		g_autofree char *name = name_of(report, &tally->key);
		g_autofree char *key =
			g_strdup_printf("%s\n%" PRIu64 "\n%s", by == BY_HOST ? model->hostname : "",
					tally->key.id, name);
		struct draft *row = g_hash_table_lookup(by_name, key);

		if (row) {
			if (!row->sum) {
				row->sum = g_new0(struct tally, 1);
				row->sum->key = row->tally->key;
				tally_merge(row->sum, row->tally);
			}
			tally_merge(row->sum, tally);
			row->tally = row->sum;
			continue;
		}
		row = g_new(struct draft, 1);
		*row = (struct draft){
			.model = model,
			.trace = trace,
			.name = g_steal_pointer(&name),
			.is_halt = is_halt(report, &tally->key),
			.knows_halts = model_has_event(model, "kvm_vcpu_wakeup"),
			.tally = tally,
		};
		g_ptr_array_add(rows, row);
		if (by == BY_ALL || by == BY_HOST)
			g_hash_table_insert(by_name, g_steal_pointer(&key), row);
	}
}

static uint64_t rank_of(const struct tally *tally, enum report_sort sort)
{
	const struct histogram *h = &tally->durations;

	switch (sort) {
	case SORT_COUNT:
		return tally->count;
	case SORT_TIME:
		return h->total;
	case SORT_MIN:
		return h->min;
	case SORT_MEAN:
		return histogram_mean(h);
	case SORT_P50:
		return histogram_percentile(h, 50);
	case SORT_P99:
		return histogram_percentile(h, 99);
	case SORT_MAX:
		return h->max;
	default:
		return 0;
	}
}

static const struct vcpu *vcpu_of(const struct draft *row)
{
	return row->model->vcpus->pdata[row->tally->key.group];
}

static int compare_groups(const struct draft *a, const struct draft *b, enum report_by by)
{
	int hosts = by == BY_ALL ? 0 : strcmp(a->model->hostname, b->model->hostname);

	if (hosts || by == BY_ALL || by == BY_HOST)
		return hosts;
	if (a->trace != b->trace)
		return COMPARE(a->trace, b->trace);
	return by == BY_VM ? COMPARE(a->tally->key.group, b->tally->key.group)
			   : vcpu_compare(vcpu_of(a), vcpu_of(b));
}

static int compare_rows(const void *left, const void *right, void *options)
{
	const struct draft *a = *(struct draft *const *)left, *b = *(struct draft *const *)right;
	int order = compare_groups(a, b, ((const struct report_options *)options)->by);

	if (!order)
		order = COMPARE(b->rank, a->rank);
	if (!order)
		order = strcmp(a->name, b->name);
	return order ? order : COMPARE(a->tally->key.id, b->tally->key.id);
}

static GArray *list_buckets(struct result *result, const struct histogram *h)
{
	GArray *buckets = result_array(result, sizeof(struct report_bucket));
	uint64_t counts[64];

	histogram_log2(h, counts);
	/* From the power of two that holds the least duration to the one that holds the most. */
	for (int i = 63 - __builtin_clzll(h->min | 1); h->count && i < 63 && (h->max | 1) >> i;
	     i++) {
		struct report_bucket bucket = {
			.from_ns = i ? 1ULL << i : 0,
			.to_ns = 2ULL << i,
			.count = counts[i],
		};

		g_array_append_val(buckets, bucket);
	}
	return buckets;
}

/* Halts have totals of their own, or their time would swamp the rest. */
struct totals {
	uint64_t count, time;
};

static double percent(uint64_t part, uint64_t whole)
{
	return whole ? 100 * (double)part / (double)whole : 0;
}

static struct report_row *add_row(struct result *result, const struct draft *draft,
				  const struct report_options *options, const struct totals *totals)
{
	const struct tally *tally = draft->tally;
	const struct histogram *h = &tally->durations;
	struct report_row *row = rows_append(result->rows);

	*row = (struct report_row){
		.has_vm = options->by == BY_VM || options->by == BY_VCPU,
		.has_vcpu = options->by == BY_VCPU,
		.name = result_text(result, draft->name),
		.id = optional_uint(tally->key.access != ACCESS_OTHERS, tally->key.id),
		.access = access_name(tally->key.access),
		.halt = draft->is_halt,
		.count = tally->count,
		.timed = h->count,
		.count_percent = percent(tally->count, totals->count),
		.time_percent = percent(h->total, totals->time),
		.total_ns = h->total,
		.min_ns = h->min,
		.mean_ns = histogram_mean(h),
		.p50_ns = histogram_percentile(h, 50),
		.p99_ns = histogram_percentile(h, 99),
		.max_ns = h->max,
		.has_halt_parts = draft->is_halt && draft->knows_halts && tally->explained,
		.polling_ns = tally->polling,
		.asleep_ns = tally->asleep,
		.handling_ns = tally->explained - tally->polling - tally->asleep,
		.histogram = options->histogram ? list_buckets(result, h) : NULL,
	};
	if (row->has_vcpu)
		row->owner = owner_of_vcpu(result, draft->model, vcpu_of(draft));
	else if (row->has_vm)
		row->owner = owner_of_vm(result, draft->model, (int32_t)tally->key.group);
	return row;
}

static struct report_result *create_result(struct analysis *const *reports, unsigned int nr_reports)
{
	const struct report_kind *kind = ((const struct report *)reports[0])->kind;
	struct report_result *result =
		result_create(sizeof(*result), sizeof(struct report_row), NULL);
	int64_t begin = TIME_MAX, end = 0;
	struct loss loss;

	loss_init(&loss);
	for (unsigned int i = 0; i < nr_reports; i++) {
		const struct model *model = reports[i]->model;

		loss_merge(&loss, &model->loss);
		begin = MIN(begin, model->begin);
		end = MAX(end, model->end);
		for (unsigned int v = 0; v < model->vcpus->len; v++)
			result->unseen += ((const struct vcpu *)model->vcpus->pdata[v])->unseen;
	}
	result->common.lost = loss_summarize(&loss);
	loss_deinit(&loss);
	result->common.period = period_between(begin, end);
	result->event = kind->type.name;
	result->counted = kind->counted;
	return result;
}

struct report_result *report_merge(struct analysis *const *reports, unsigned int nr_reports)
{
	g_autoptr(GHashTable) by_name =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GPtrArray) drafts = g_ptr_array_new_with_free_func(free_draft);
	struct report_result *result = create_result(reports, nr_reports);
	struct report_options *options = &((struct report *)reports[0])->options;
	struct totals totals[2] = {}; /* by is_halt */

	for (unsigned int i = 0; i < nr_reports; i++) {
		tallies_trim((struct report *)reports[i]);
		collect(drafts, by_name, (const struct report *)reports[i], i);
	}
	for (unsigned int i = 0; i < drafts->len; i++) {
		struct draft *draft = drafts->pdata[i];

		draft->rank = rank_of(draft->tally, options->sort);
		totals[draft->is_halt].count += draft->tally->count;
		totals[draft->is_halt].time += draft->tally->durations.total;
	}
	g_ptr_array_sort_with_data(drafts, compare_rows, options);
	for (unsigned int i = 0; i < drafts->len; i++) {
		const struct draft *draft = drafts->pdata[i];
		struct report_row *row =
			add_row(&result->common, draft, options, &totals[draft->is_halt]);

		if (options->by == BY_HOST || (options->by != BY_ALL && nr_reports > 1))
			row->host = result_text(&result->common, draft->model->hostname);
	}
	return result;
}

struct report_result *report_result(struct analysis *report)
{
	return report_merge(&report, 1);
}
