// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/slowest.h"

#include "cli/shared_options.h"
#include "views/documents/documents.h"

static struct filter filter;
static int64_t limit = 10;
static bool with_halts;
static int format;

static int run(int argc, char **argv)
{
	g_autoptr(trace_t) trace = NULL;
	g_autoptr(pass_t) pass = NULL;
	struct analysis *analysis;
	GError *err = NULL;

	if (!filter_is_ordered(&filter))
		return usage_error(FILTER_DISORDER);
	trace = filter_open_trace(&filter, argv[0], &err);
	if (!trace)
		return fail_with(err);
	pass = pass_create(&filter);
	analysis = slowest_add(pass, limit, with_halts);
	if (!pass_run(pass, trace, analysis, &err))
		return fail_with(err);
	document_print(&slowest_document, slowest_result(analysis), format);
	return EXIT_SUCCESS;
}

static const struct command slowest = {
	.name = "slowest",
	.arguments = "TRACE",
	.summary = "show the longest exits, and what happened inside them",
	.description =
		"Lists the exits that held a guest up for longest, each with its time, its guest "
		"address, where its time went, who had the CPU, and the events that its thread "
		"fired meanwhile. Exits that had not ended are included. A halt counts from its "
		"wake-up to its entry, so an idle guest is not a slow one.",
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
			  .help = "rank halts by their whole length, idle time included" },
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
