// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/timesync.h"

#include "cli/shared_options.h"
#include "views/documents/documents.h"

static struct filter filter;
static int format;

static int run(int argc, char **argv)
{
	g_autoptr(trace_t) trace = NULL;
	g_autoptr(pass_t) pass = pass_create(NULL);
	struct analysis *analysis;
	GError *err = NULL;

	if (!filter_is_ordered(&filter))
		return usage_error(FILTER_DISORDER);
	trace = filter_open_trace(&filter, argv[0], &err);
	if (!trace)
		return fail_with(err);
	analysis = timesync_add(pass, &filter);
	if (!pass_run(pass, trace, analysis, &err) || !filter_check_times(&filter, trace, &err))
		return fail_with(err);
	document_print(&timesync_document, timesync_result(analysis), format);
	return EXIT_SUCCESS;
}

static const struct command timesync = {
	.name = "timesync",
	.arguments = "TRACE",
	.summary = "list each vCPU's TSC offsets over time",
	.description =
		"A guest's TSC is the host's, times a ratio, plus an offset. This lists the periods "
		"in which each vCPU's offset held, and those in which the trace doesn't tell it. "
		"The --guest option of print and export relies on them.",
	.options =
		(const struct command_option[]){
			FILTER_OPTIONS(filter),
			FORMAT_OPTION(format),
			{},
		},
	.examples =
		(const struct command_example[]){
			{ "lttng-kvm timesync trace --pid 4242", "One VM's offsets." },
			{},
		},
	.min_arguments = 1,
	.max_arguments = 1,
	.run = run,
};
COMMAND_REGISTER(timesync)
