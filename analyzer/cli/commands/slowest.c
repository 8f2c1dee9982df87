// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/slowest.h"

#include <inttypes.h>

#include "cli/shared_options.h"

static struct filter filter = FILTER_ALL;
static int64_t limit = 10;
static bool with_halts;
static int format;

static const struct column columns[] = {
	{ .key = "name" },	  { .key = "id" },	     { .key = "time_ns" },
	{ .key = "duration_ns" }, { .key = "guest_rip" },    { .key = "pid" },
	{ .key = "vm" },	  { .key = "vcpu" },	     { .key = "tid" },
	{ .key = "kvm_ns" },	  { .key = "vmm_ns" },	     { .key = "polling_ns" },
	{ .key = "asleep_ns" },	  { .key = "preempted_ns" }, {},
};

static const char *text_or(json_object *row, const char *key, const char *otherwise)
{
	return get_text(row, key) ? get_text(row, key) : otherwise;
}

static void show_exit(json_object *row, size_t rank)
{
	json_object *events = json_object_object_get(row, "events");
	bool first = true;

	output_heading(stdout, "%zu. %s, %s", rank, get_text(row, "name"),
		       duration_text(get_uint(row, "duration_ns")).text);
	printf("   at %s, guest address %s\n   VM %s (pid %s), vCPU %s (tid %s)",
	       time_text((int64_t)get_uint(row, "time_ns")).text,
	       text_or(row, "guest_rip", "unavailable"), text_or(row, "vm", "?"),
	       text_or(row, "pid", "?"), text_or(row, "vcpu", "?"), text_or(row, "tid", "?"));
	for (int state = 0; state < NR_STATES; state++) {
		g_autofree char *key = g_strconcat(state_names[state], "_ns", NULL);

		if (get_uint(row, key)) {
			printf("%s%s %s", first ? "\n   " : ", ", state_names[state],
			       duration_text(get_uint(row, key)).text);
			first = false;
		}
	}
	putchar('\n');
	for (size_t i = 0; i < json_object_array_length(events); i++) {
		json_object *event = json_object_array_get_idx(events, i);

		printf("   %10s  %s: %s\n", duration_text(get_uint(event, "offset_ns")).text,
		       get_text(event, "name"), get_text(event, "fields"));
	}
	if (get_uint(row, "more_events"))
		printf("   and %" PRIu64 " more events\n", get_uint(row, "more_events"));
}

static void show_text(json_object *document)
{
	json_object *rows = document_rows(document);

	if (!json_object_array_length(rows))
		puts("No timed exit matches.");
	for (size_t i = 0; i < json_object_array_length(rows); i++) {
		if (i)
			putchar('\n');
		show_exit(json_object_array_get_idx(rows, i), i + 1);
	}
}

static int run(int argc, char **argv)
{
	g_autoptr(trace_t) trace = NULL;
	g_autoptr(model_t) model = model_create(&filter);
	struct slowest *slowest;
	GError *err = NULL;

	if (!filter_is_ordered(&filter))
		return usage_error(FILTER_DISORDER);
	slowest = slowest_create(model, limit, with_halts);
	trace = trace_open(argv[0], &err);
	if (trace && model_read(model, trace, &err) && model_require_exits(model, &err)) {
		json_object *document;

		model_finish(model);
		document = slowest_document(slowest);
		output_document(document, format, columns, show_text);
		json_object_put(document);
	}
	slowest_destroy(slowest);
	return err ? fail_with(err) : EXIT_SUCCESS;
}

static const struct command slowest = {
	.name = "slowest",
	.arguments = "TRACE",
	.summary = "show the longest exits, and what happened inside them",
	.description =
		"Lists the longest exits, each with its time, its guest address, where its time "
		"went, and the events that its thread fired meanwhile. Halts are left out, "
		"unless asked for.",
	.options =
		(const struct command_option[]){
			{ .name = "limit",
			  .letter = 'n',
			  .type = OPTION_NUMBER,
			  .value = &limit,
			  .argument = "N",
			  .min = 1,
			  .max = 1000,
			  .help = "how many to show (default: 10)" },
			{ .name = "halts",
			  .type = OPTION_FLAG,
			  .value = &with_halts,
			  .help = "include halts" },
			FILTER_OPTIONS(filter),
			FORMAT_OPTION(format),
			{},
		},
	.examples =
		(const struct command_example[]){
			{ "lttng-kvm slowest trace -n 3", "The three worst exits." },
			{},
		},
	.min_arguments = 1,
	.max_arguments = 1,
	.run = run,
};
COMMAND_REGISTER(slowest)
