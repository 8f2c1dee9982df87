// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/tables.h"

#include "cli/shared_options.h"
#include "views/documents/documents.h"

static const char *only;
static int format;

static int run(int argc, char **argv)
{
	g_autoptr(trace_t) trace = NULL;
	g_autoptr(pass_t) pass = pass_create(NULL);
	struct analysis *analysis = tables_add(pass, argv[0], only);
	GError *err = NULL;

	trace = trace_open(argv[0], &err);
	if (!trace || !pass_run(pass, trace, analysis, &err))
		return fail_with(err);
	document_print(&tables_document, tables_result(analysis), format);
	return EXIT_SUCCESS;
}

static const struct command tables = {
	.name = "tables",
	.arguments = "TRACE",
	.summary = "list the tables of names that a trace carries",
	.description = "Lists the tables that the recording kernel wrote into the trace, and which "
		       "field each one names.",
	.options =
		(const struct command_option[]){
			{ .name = "table",
			  .type = OPTION_TEXT,
			  .value = &only,
			  .argument = "NAME",
			  .help = "only this table" },
			FORMAT_OPTION(format),
			{},
		},
	.examples =
		(const struct command_example[]){
			{ "lttng-kvm tables trace --table svm_kvm_exit",
			  "AMD's exit reasons, as that kernel knew them." },
			{},
		},
	.min_arguments = 1,
	.max_arguments = 1,
	.run = run,
};
COMMAND_REGISTER(tables)
