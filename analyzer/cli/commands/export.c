// SPDX-License-Identifier: GPL-2.0-only
#include "base/outfile.h"
#include "cli/shared_options.h"
#include "views/perfetto.h"

static struct filter filter;
static const char *output;
static GPtrArray *guest_specs;

static bool write_trace(FILE *out, const char *path, GError **err)
{
	struct trace *trace = filter_open_trace(&filter, path, err);
	struct guests *guests;
	bool ok;

	if (!trace)
		return false;
	guests = guest_specs ? guests_load(trace, guest_specs, &filter, false, err) : NULL;
	ok = (guests || !guest_specs) && trace_event_write(out, trace, &filter, guests, err) &&
	     filter_check_times(&filter, trace, err);
	if (guests)
		guests_destroy(guests);
	trace_close(trace);
	return ok;
}

static int run(int argc, char **argv)
{
	g_autoptr(GError) misuse = NULL;
	GError *err = NULL;
	FILE *out;

	if (!filter_is_ordered(&filter))
		return usage_error(FILTER_DISORDER);
	if (!output)
		return usage_error("export needs -o FILE");
	if (!guest_specs_check(guest_specs, &misuse))
		return usage_error("%s", misuse->message);
	out = outfile_create(output, &err);
	if (!out)
		return fail_with(err);
	if (!write_trace(out, argv[0], &err)) {
		outfile_abandon(out, output);
		return fail_with(err);
	}
	return outfile_finish(out, output, &err) ? EXIT_SUCCESS : fail_with(err);
}

static const struct command_option options[] = {
	{ .name = "output",
	  .letter = 'o',
	  .type = OPTION_PATH,
	  .value = &output,
	  .argument = "FILE",
	  .help = "the file to create, or - for standard output" },
	{ .name = "guest",
	  .type = OPTION_LIST,
	  .value = &guest_specs,
	  .argument = "VM:FILE",
	  .help = "add this VM's ftrace text, taken with the x86-tsc clock; may be repeated" },
	FILTER_OPTIONS(filter),
	{},
};

static const struct command_example examples[] = {
	{ "lttng-kvm export trace -o exits.json --begin 2s --end 3s", "One second, for Perfetto." },
	{ "lttng-kvm export trace -o both.json --guest 4242:guest.txt",
	  "With a guest's own events." },
	{},
};

static const struct command export_command = {
	.name = "export",
	.arguments = "TRACE",
	.summary = "write Trace Event JSON for Perfetto",
	.description = "A VM is a process, a vCPU a thread, and each timed exit a complete event "
		       "named by its reason. Exits with no duration, losses and guests' events are "
		       "instants. Times count from the trace's start.",
	.options = options,
	.examples = examples,
	.min_arguments = 1,
	.max_arguments = 1,
	.run = run,
};
COMMAND_REGISTER(export_command)
