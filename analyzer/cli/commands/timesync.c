// SPDX-License-Identifier: GPL-2.0-only
#include <inttypes.h>
#include <math.h>

#include "cli/shared_options.h"
#include "model/clocks/offsets.h"

static struct filter filter = FILTER_ALL;
static int format;

static const struct column columns[] = {
	{ "pid", "PID", COLUMN_NUMBER },	   { "vm", "VM", COLUMN_TEXT },
	{ "vcpu", "VCPU", COLUMN_NUMBER },	   { "tid", "TID", COLUMN_NUMBER },
	{ "begin_ns", "FROM", COLUMN_TIME },	   { "end_ns", NULL, COLUMN_TIME },
	{ "duration_ns", "FOR", COLUMN_DURATION }, { "offset", "OFFSET", COLUMN_TEXT },
	{ "ratio", "RATIO", COLUMN_TEXT },	   { "tsc_offset", NULL, COLUMN_NUMBER },
	{ "tsc_ratio", NULL, COLUMN_NUMBER },	   { "tsc_shift", NULL, COLUMN_NUMBER },
	{ "source", "SOURCE", COLUMN_TEXT },	   {},
};

static void put_period(json_object *row, const struct tsc_period *period)
{
	char offset[32] = "unknown", ratio[32] = "unknown";

	put_int(row, "begin_ns", period->begin);
	put_int(row, "end_ns", period->end);
	put_int(row, "duration_ns", period->end - period->begin);
	put_text(row, "tsc_offset", NULL);
	put_text(row, "tsc_ratio", NULL);
	put_text(row, "tsc_shift", NULL);
	if (period->known) {
		put_uint(row, "tsc_offset", period->offset);
		g_snprintf(offset, sizeof(offset), "%" PRId64, (int64_t)period->offset);
	}
	if (period->known && period->ratio) {
		put_uint(row, "tsc_ratio", period->ratio);
		put_uint(row, "tsc_shift", period->shift);
		g_snprintf(ratio, sizeof(ratio), "%.9g",
			   ldexp((double)period->ratio, -(int)period->shift));
	}
	put_text(row, "offset", offset);
	put_text(row, "ratio", ratio);
	put_text(row, "source", period->source);
}

static void put_track(json_object *rows, const struct model *model, const struct tsc_track *track)
{
	int64_t begin = time_resolve(filter.begin, model->trace_begin, -TIME_MAX);
	int64_t end = time_resolve(filter.end, model->trace_begin, TIME_MAX);

	if ((filter.pid >= 0 && filter.pid != track->pid) ||
	    (filter.vcpu >= 0 && filter.vcpu != track->id))
		return;
	for (unsigned int i = 0; i < track->periods->len; i++) {
		const struct tsc_period *period =
			&g_array_index(track->periods, struct tsc_period, i);
		json_object *row;

		if (period->end < begin || period->begin > end)
			continue;
		row = append_object(rows);
		put_int(row, "pid", track->pid);
		put_text(row, "vm", model_vm_name(model, track->pid));
		put_uint(row, "vcpu", track->id);
		put_int(row, "tid", track->tid);
		put_period(row, period);
	}
}

static json_object *timesync_document(const struct offsets *offsets)
{
	json_object *document = document_create(&offsets->model->loss);
	g_autoptr(GError) err = NULL;
	bool usable = host_clock_check(&offsets->clock, &err);

	if (!usable)
		warning("%s", err->message);
	put_uint(document, "khz", usable ? offsets->clock.khz : 0);
	put_uint(document, "anchors", offsets->clock.anchors->len);
	put_text(document, "clock_problem", usable ? NULL : err->message);
	for (unsigned int i = 0; i < offsets->tracks->len; i++)
		put_track(document_rows(document), offsets->model, offsets->tracks->pdata[i]);
	return document;
}

static void show_text(json_object *document)
{
	if (get_uint(document, "khz"))
		output_heading(stdout, "Host counter: %" PRIu64 " kHz, statedumps: %" PRIu64,
			       get_uint(document, "khz"), get_uint(document, "anchors"));
	else
		output_heading(stdout, "Host counter: %s", get_text(document, "clock_problem"));
	output_table(stdout, document_rows(document), columns);
}

static int run(int argc, char **argv)
{
	g_autoptr(trace_t) trace = NULL;
	struct offsets *offsets;
	json_object *document;
	GError *err = NULL;

	if (!filter_is_ordered(&filter))
		return usage_error(FILTER_DISORDER);
	trace = trace_open(argv[0], &err);
	offsets = trace ? offsets_read(trace, &err) : NULL;
	if (!offsets)
		return fail_with(err);
	model_finish(offsets->model);
	document = timesync_document(offsets);
	output_document(document, format, columns, show_text);
	json_object_put(document);
	offsets_destroy(offsets);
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
