// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/diff.h"

#include "analysis/report.h"
#include "cli/shared_options.h"

static struct filter filter = FILTER_ALL;
static struct report_options options;
static int format;

static const struct column columns[] = {
	{ "name", "NAME", COLUMN_TEXT },
	{ "halt", NULL, COLUMN_TEXT },
	{ "old_count", NULL, COLUMN_NUMBER },
	{ "new_count", NULL, COLUMN_NUMBER },
	{ "old_rate", "OLD/S", COLUMN_RATE },
	{ "new_rate", "NEW/S", COLUMN_RATE },
	{ "rate_change", "CHANGE", COLUMN_CHANGE },
	{ "old_mean_ns", "OLD MEAN", COLUMN_DURATION },
	{ "new_mean_ns", "NEW MEAN", COLUMN_DURATION },
	{ "mean_change", "CHANGE", COLUMN_CHANGE },
	{ "old_p99_ns", "OLD P99", COLUMN_DURATION },
	{ "new_p99_ns", "NEW P99", COLUMN_DURATION },
	{ "p99_change", "CHANGE", COLUMN_CHANGE },
	{ "old_load", NULL, COLUMN_NUMBER },
	{ "new_load", NULL, COLUMN_NUMBER },
	{},
};

static int run(int argc, char **argv)
{
	json_object *old, *new, *document;
	GError *err = NULL;

	if (!filter_is_ordered(&filter))
		return usage_error(FILTER_DISORDER);
	old = report_run(&argv[0], 1, &filter, &options, &err);
	new = old ? report_run(&argv[1], 1, &filter, &options, &err) : NULL;
	if (new) {
		document = diff_document(old, new);
		output_document(document, format, columns, NULL);
		json_object_put(document);
	}
	json_object_put(new);
	json_object_put(old);
	return err ? fail_with(err) : EXIT_SUCCESS;
}

static const struct command diff = {
	.name = "diff",
	.arguments = "OLD NEW",
	.summary = "compare two traces' exit rates and latencies",
	.description =
		"Compares two traces, reason by reason, as exits a second and as latencies, so "
		"they needn't be equally long. The reason whose time a second changed most "
		"comes first, and halts last.",
	.options =
		(const struct command_option[]){
			{ .name = "event",
			  .type = OPTION_CHOICE,
			  .value = &options.event,
			  .choices = report_event_names,
			  .help = "what a row is (default: vmexit)" },
			FILTER_OPTIONS(filter),
			FORMAT_OPTION(format),
			{},
		},
	.examples =
		(const struct command_example[]){
			{ "lttng-kvm diff before after", "What a change did to the exits." },
			{},
		},
	.min_arguments = 2,
	.max_arguments = 2,
	.run = run,
};
COMMAND_REGISTER(diff)
