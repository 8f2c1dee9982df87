// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/report.h"

#include <inttypes.h>

#include "cli/shared_options.h"

#define BAR "########################################"

static struct filter filter = FILTER_ALL;
static struct report_options options;
static int format;

static const struct column columns[] = {
	{ "host", "HOST", COLUMN_TEXT },
	{ "pid", "PID", COLUMN_NUMBER },
	{ "vm", "VM", COLUMN_TEXT },
	{ "vcpu", "VCPU", COLUMN_NUMBER },
	{ "tid", "TID", COLUMN_NUMBER },
	{ "name", "NAME", COLUMN_TEXT },
	{ "id", NULL, COLUMN_NUMBER },
	{ "access", NULL, COLUMN_TEXT },
	{ "halt", NULL, COLUMN_TEXT },
	{ "count", "COUNT", COLUMN_NUMBER },
	{ "timed", NULL, COLUMN_NUMBER },
	{ "count_percent", "COUNT%", COLUMN_PERCENT },
	{ "total_ns", "TIME", COLUMN_DURATION },
	{ "time_percent", "TIME%", COLUMN_PERCENT },
	{ "min_ns", "MIN", COLUMN_DURATION },
	{ "mean_ns", "MEAN", COLUMN_DURATION },
	{ "p50_ns", "P50", COLUMN_DURATION },
	{ "p99_ns", "P99", COLUMN_DURATION },
	{ "max_ns", "MAX", COLUMN_DURATION },
	{ "polling_ns", "POLLING", COLUMN_DURATION },
	{ "asleep_ns", "ASLEEP", COLUMN_DURATION },
	{ "handling_ns", "HANDLING", COLUMN_DURATION },
	{},
};

static void show_histogram(json_object *row)
{
	static const char *const groups[] = { "host", "pid", "vcpu", "tid" };
	json_object *buckets = json_object_object_get(row, "histogram");
	g_autoptr(GString) title = g_string_new(get_text(row, "name"));
	uint64_t most = 1;

	if (!buckets || !json_object_array_length(buckets))
		return;
	for (size_t i = 0; i < G_N_ELEMENTS(groups); i++)
		if (get_text(row, groups[i]))
			g_string_append_printf(title, ", %s %s", groups[i],
					       get_text(row, groups[i]));
	putchar('\n');
	output_heading(stdout, "%s", title->str);
	for (size_t i = 0; i < json_object_array_length(buckets); i++)
		most = MAX(most, get_uint(json_object_array_get_idx(buckets, i), "count"));
	for (size_t i = 0; i < json_object_array_length(buckets); i++) {
		json_object *bucket = json_object_array_get_idx(buckets, i);
		uint64_t count = get_uint(bucket, "count");

		printf("%10s to %-10s %10" PRIu64 "%s%.*s\n",
		       duration_text(get_uint(bucket, "from_ns")).text,
		       duration_text(get_uint(bucket, "to_ns")).text, count, count ? " " : "",
		       (int)((count * strlen(BAR) + most - 1) / most), BAR);
	}
}

/* A row with no duration shows dashes, not zeroes. */
static void blank_durations(json_object *row)
{
	for (const struct column *c = columns; c->key; c++)
		if (c->type == COLUMN_DURATION || !strcmp(c->key, "time_percent"))
			json_object_object_del(row, c->key);
}

static void show_text(json_object *document)
{
	json_object *rows = document_rows(document), *work = json_object_new_array(),
		    *halts = json_object_new_array();
	uint64_t count = 0, timed = 0;

	for (size_t i = 0; i < json_object_array_length(rows); i++) {
		json_object *row = json_object_array_get_idx(rows, i);

		count += get_uint(row, "count");
		timed += get_uint(row, "timed");
		if (!get_uint(row, "timed"))
			blank_durations(row);
		json_object_array_add(get_uint(row, "halt") ? halts : work, json_object_get(row));
	}
	printf("%" PRIu64 " %s%s in %s, %" PRIu64 " timed.\n", count,
	       options.event == REPORT_VMEXIT ? "exits" : report_event_names[options.event],
	       options.event == REPORT_VMEXIT ? "" : " events",
	       duration_text(get_uint(document, "duration_ns")).text, timed);
	if (get_uint(document, "unseen"))
		printf("Unseen exits: %" PRIu64
		       ". KVM entered the guest again without tracing an exit.\n",
		       get_uint(document, "unseen"));
	if (json_object_array_length(work)) {
		putchar('\n');
		output_table(stdout, work, columns);
	}
	if (json_object_array_length(halts)) {
		puts("\nHalts, in which the guest had nothing to do:");
		output_table(stdout, halts, columns);
	}
	for (size_t i = 0; i < json_object_array_length(rows); i++)
		show_histogram(json_object_array_get_idx(rows, i));
	json_object_put(halts);
	json_object_put(work);
}

static int run(int argc, char **argv)
{
	json_object *document;
	GError *err = NULL;

	if (!filter_is_ordered(&filter))
		return usage_error(FILTER_DISORDER);
	if (options.histogram && format == FORMAT_CSV)
		return usage_error("--histogram needs --format text or json");
	document = report_run(argv, argc, &filter, &options, &err);
	if (!document)
		return fail_with(err);
	output_document(document, format, columns, show_text);
	json_object_put(document);
	return EXIT_SUCCESS;
}

static const struct command report = {
	.name = "report",
	.arguments = "TRACE...",
	.summary = "count and time exits, by reason, port or address",
	.description =
		"For each exit reason: its count, its share and its times. A duration runs from "
		"an exit to the same thread's next entry, preemption included. Halts are shown "
		"apart, with shares of their own.\n"
		"Several traces are read in parallel, each named by its own tables.",
	.options =
		(const struct command_option[]){
			{ .name = "event",
			  .type = OPTION_CHOICE,
			  .value = &options.event,
			  .choices = report_event_names,
			  .help = "what a row is (default: vmexit)" },
			{ .name = "by",
			  .type = OPTION_CHOICE,
			  .value = &options.by,
			  .choices = report_by_names,
			  .help = "give each VM, vCPU or host its own rows" },
			FILTER_OPTIONS(filter),
			{ .name = "sort",
			  .type = OPTION_CHOICE,
			  .value = &options.sort,
			  .choices = report_sort_names,
			  .help = "the order of rows (default: count)" },
			{ .name = "histogram",
			  .type = OPTION_FLAG,
			  .value = &options.histogram,
			  .help = "add each row's durations, in powers of two" },
			FORMAT_OPTION(format),
			{},
		},
	.examples =
		(const struct command_example[]){
			{ "lttng-kvm report trace", "Which exits happened, and what they cost." },
			{ "lttng-kvm report trace --event ioport --by vm --sort time",
			  "Which ports cost each VM the most." },
			{ "lttng-kvm report --by host --format json traces",
			  "One report for a folder of many hosts' traces." },
			{},
		},
	.min_arguments = 1,
	.max_arguments = ARGUMENTS_ANY,
	.run = run,
};
COMMAND_REGISTER(report)
