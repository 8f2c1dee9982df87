// SPDX-License-Identifier: GPL-2.0-only
/* Names the tallies of one or more traces, adds up those that match, and sorts them. */
#include <inttypes.h>

#include "analysis/rows.h"
#include "analysis/tally.h"

static const char *const access_names[] = {
	[ACCESS_READ] = "read",
	[ACCESS_WRITE] = "write",
	[ACCESS_HYPER_V] = "hyper-v",
	[ACCESS_OTHERS] = NULL,
};

struct row {
	struct model *model;
	unsigned int trace;
	char *name;
	bool is_halt, knows_halts;
	const struct tally *tally;
	struct tally *sum; /* replaces `tally` once a second trace adds to it */
	uint64_t rank;
};

static void free_row(void *data)
{
	struct row *row = data;

	if (row->sum)
		histogram_clear(&row->sum->durations);
	g_free(row->sum);
	g_free(row->name);
	g_free(row);
}

static char *name_of(const struct report *report, const struct tally_key *key)
{
	const char *access = access_names[key->access];

	if (key->access == ACCESS_OTHERS)
		return g_strdup("others");
	if (report->options.event == REPORT_VMEXIT)
		return g_strdup(model_reason_name(report->model, key->id));
	return g_strdup_printf("0x%" PRIx64 "%s%s", key->id, access ? " " : "",
			       access ? access : "");
}

static void add_tally(struct tally *into, const struct tally *from)
{
	into->key = from->key;
	into->count += from->count;
	into->polling += from->polling;
	into->asleep += from->asleep;
	into->explained += from->explained;
	histogram_merge(&into->durations, &from->durations);
}

/* Traces are matched by name as well as id: each vendor has its own numbers. */
static void collect(GPtrArray *rows, GHashTable *by_name, const struct report *report,
		    unsigned int trace)
{
	int by = report->options.by;
	const struct tally *tally;
	GHashTableIter iter;

	g_hash_table_iter_init(&iter, report->tallies);
	while (g_hash_table_iter_next(&iter, (void **)&tally, NULL)) {
		g_autofree char *name = name_of(report, &tally->key);
		g_autofree char *key = g_strdup_printf("%s\n%" PRIu64 "\n%s",
						       by == BY_HOST ? report->model->hostname : "",
						       tally->key.id, name);
		struct row *row = g_hash_table_lookup(by_name, key);

		if (row) {
			if (!row->sum)
				add_tally(row->sum = g_new0(struct tally, 1), row->tally);
			add_tally(row->sum, tally);
			row->tally = row->sum;
			continue;
		}
		row = g_new(struct row, 1);
		*row = (struct row){
			.model = report->model,
			.trace = trace,
			.name = g_steal_pointer(&name),
			.is_halt = report->options.event == REPORT_VMEXIT &&
				   tally->key.access != ACCESS_OTHERS &&
				   model_reason_is_halt(report->model, tally->key.id),
			.knows_halts = model_has_event(report->model, "kvm_vcpu_wakeup"),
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

static const struct vcpu *vcpu_of(const struct row *row)
{
	return row->model->vcpus->pdata[row->tally->key.group];
}

static int compare_groups(const struct row *a, const struct row *b, enum report_by by)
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
	const struct row *a = *(struct row *const *)left, *b = *(struct row *const *)right;
	int order = compare_groups(a, b, ((const struct report_options *)options)->by);

	if (!order)
		order = COMPARE(b->rank, a->rank);
	if (!order)
		order = strcmp(a->name, b->name);
	return order ? order : COMPARE(a->tally->key.id, b->tally->key.id);
}

static void put_histogram(json_object *out, const struct histogram *h)
{
	json_object *buckets = put_array(out, "histogram");
	uint64_t counts[64];

	histogram_log2(h, counts);
	for (int i = 63 - __builtin_clzll(h->min | 1); h->count && i < 63 && (h->max | 1) >> i;
	     i++) {
		json_object *bucket = append_object(buckets);

		put_uint(bucket, "from_ns", i ? 1ULL << i : 0);
		put_uint(bucket, "to_ns", 2ULL << i);
		put_uint(bucket, "count", counts[i]);
	}
}

/* Halts have totals of their own, or their time would swamp the rest. */
struct totals {
	uint64_t count, time;
};

static double percent(uint64_t part, uint64_t whole)
{
	return whole ? 100 * (double)part / (double)whole : 0;
}

static void put_row(json_object *out, const struct row *row, const struct report_options *options,
		    const struct totals *totals)
{
	const struct tally *tally = row->tally;
	const struct histogram *h = &tally->durations;

	if (options->by == BY_VM)
		put_vm(out, row->model, (int32_t)tally->key.group);
	if (options->by == BY_VCPU)
		put_vcpu(out, row->model, vcpu_of(row));
	put_text(out, "name", row->name);
	if (tally->key.access == ACCESS_OTHERS)
		put_text(out, "id", NULL);
	else
		put_uint(out, "id", tally->key.id);
	if (access_names[tally->key.access])
		put_text(out, "access", access_names[tally->key.access]);
	put_bool(out, "halt", row->is_halt);
	put_uint(out, "count", tally->count);
	put_uint(out, "timed", h->count);
	put_real(out, "count_percent", percent(tally->count, totals->count));
	put_real(out, "time_percent", percent(h->total, totals->time));
	put_uint(out, "total_ns", h->total);
	put_uint(out, "min_ns", h->min);
	put_uint(out, "mean_ns", histogram_mean(h));
	put_uint(out, "p50_ns", histogram_percentile(h, 50));
	put_uint(out, "p99_ns", histogram_percentile(h, 99));
	put_uint(out, "max_ns", h->max);
	if (row->is_halt && row->knows_halts && tally->explained) {
		put_uint(out, "polling_ns", tally->polling);
		put_uint(out, "asleep_ns", tally->asleep);
		put_uint(out, "handling_ns", tally->explained - tally->polling - tally->asleep);
	}
	if (options->histogram)
		put_histogram(out, h);
}

static json_object *create_document(struct report *const *reports, unsigned int nr_reports)
{
	int64_t begin = TIME_MAX, end = 0;
	json_object *document;
	uint64_t unseen = 0;
	struct loss loss;

	loss_init(&loss);
	for (unsigned int i = 0; i < nr_reports; i++) {
		const struct model *model = reports[i]->model;

		loss_merge(&loss, &model->loss);
		begin = MIN(begin, model->begin);
		end = MAX(end, model->end);
		for (unsigned int v = 0; v < model->vcpus->len; v++)
			unseen += ((const struct vcpu *)model->vcpus->pdata[v])->unseen;
	}
	document = document_create(&loss);
	loss_deinit(&loss);
	put_text(document, "event", report_event_names[reports[0]->options.event]);
	put_period(document, begin, end);
	put_uint(document, "unseen", unseen);
	return document;
}

json_object *report_document(struct report *const *reports, unsigned int nr_reports)
{
	g_autoptr(GHashTable) by_name =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func(free_row);
	json_object *document = create_document(reports, nr_reports);
	struct report_options *options = &reports[0]->options;
	struct totals totals[2] = {};

	for (unsigned int i = 0; i < nr_reports; i++)
		collect(rows, by_name, reports[i], i);
	for (unsigned int i = 0; i < rows->len; i++) {
		struct row *row = rows->pdata[i];

		row->rank = rank_of(row->tally, options->sort);
		totals[row->is_halt].count += row->tally->count;
		totals[row->is_halt].time += row->tally->durations.total;
	}
	g_ptr_array_sort_with_data(rows, compare_rows, options);
	for (unsigned int i = 0; i < rows->len; i++) {
		json_object *out = append_object(document_rows(document));
		const struct row *row = rows->pdata[i];

		if (options->by == BY_HOST || (options->by != BY_ALL && nr_reports > 1))
			put_text(out, "host", row->model->hostname);
		put_row(out, row, options, &totals[row->is_halt]);
	}
	return document;
}
