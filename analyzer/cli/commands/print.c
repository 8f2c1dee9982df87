// SPDX-License-Identifier: GPL-2.0-only
#include "cli/shared_options.h"
#include "model/clocks/guests.h"
#include "views/listing.h"

static struct filter filter;
static struct listing_options options;

static int run(int argc, char **argv)
{
	g_autoptr(trace_t) trace = NULL;
	GError *err = NULL;

	if (!filter_is_ordered(&filter))
		return usage_error(FILTER_DISORDER);
	if (!guest_specs_check(options.guests, &err))
		return usage_error("%s", err->message);
	trace = filter_open_trace(&filter, argv[0], &err);
	if (!trace || !listing_print(trace, &filter, &options, &err) ||
	    !filter_check_times(&filter, trace, &err))
		return fail_with(err);
	return EXIT_SUCCESS;
}

static const struct command print = {
	.name = "print",
	.arguments = "TRACE",
	.summary = "print every event, with names, flags and packed fields decoded",
	.description =
		"Prints every event in order of time. After a number comes what the trace's own "
		"tables make of it, in brackets. The last lines say what was lost.",
	.options =
		(const struct command_option[]){
			FILTER_OPTIONS(filter),
			{ .name = "event",
			  .letter = 'e',
			  .type = OPTION_LIST,
			  .value = &options.events,
			  .argument = "NAME",
			  .help = "only these events, such as kvm_exit or 'sched_*'; repeat it, or give a list" },
			{ .name = "exclude",
			  .letter = 'x',
			  .type = OPTION_LIST,
			  .value = &options.excluded,
			  .argument = "NAME",
			  .help = "all but these events" },
			{ .name = "no-tables",
			  .type = OPTION_FLAG,
			  .value = &options.no_tables,
			  .help = "leave out the rows of the tables of names" },
			{ .name = "guest",
			  .type = OPTION_LIST,
			  .value = &options.guests,
			  .argument = "VM:FILE",
			  .help = "merge in this VM's own ftrace text, taken with the x86-tsc "
				  "clock; may be repeated" },
			{},
		},
	.examples =
		(const struct command_example[]){
			{ "lttng-kvm print trace --vcpu 0 --begin 10ms --end 11ms",
			  "One millisecond of vCPU 0." },
			{ "lttng-kvm print trace --vm web01 --event kvm_exit,kvm_pio",
			  "One VM's exits and port accesses." },
			{},
		},
	.min_arguments = 1,
	.max_arguments = 1,
	.run = run,
};
COMMAND_REGISTER(print)
