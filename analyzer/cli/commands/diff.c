// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/diff.h"

#include "cli/shared_options.h"
#include "views/documents/documents.h"

static struct filter filter;
static struct report_options options = { .by_address = true };
static int format;

static struct report_result *read_side(char *path, GError **err)
{
	struct report_result *report = report_run(&path, 1, &filter, &options, err);

	if (!report || report->common.period.recorded_ns)
		return report;
	error_put(err, "%s has no time in which %s were being recorded, so it has no rates", path,
		  report->counted);
	result_destroy(report);
	return NULL;
}

static int run(int argc, char **argv)
{
	struct report_result *old, *new;
	GError *err = NULL;

	if (!filter_is_ordered(&filter))
		return usage_error(FILTER_DISORDER);
	old = read_side(argv[0], &err);
	new = old ? read_side(argv[1], &err) : NULL;
	if (new)
		document_print(&diff_document, diff_result(old, new), format);
	result_destroy(new);
	result_destroy(old);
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
			  .value = &options.kind,
			  .choices = report_kind_names,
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
