// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/timesync.h"

#include <inttypes.h>
#include <math.h>

#include "model/clocks/offsets.h"

struct timesync {
	struct analysis analysis;
	struct filter filter;
	struct offsets *offsets;
};

static const struct need needs[] = {
	{ .event = "kvm_*_entry", .level = NEED_OPTIONAL },
	{ .event = "kvm_*_exit", .level = NEED_OPTIONAL },
	{ .event = "kvm_x86_write_tsc_offset", .level = NEED_OPTIONAL },
	NEEDS_OF_NAMES,
	{},
};

static void finish(struct analysis *analysis)
{
	offsets_finish(((struct timesync *)analysis)->offsets);
}

static void deinit(struct analysis *analysis)
{
	offsets_destroy(((struct timesync *)analysis)->offsets);
}

const struct analysis_type timesync_analysis = {
	.name = "timesync",
	.needs = needs,
	.finish = finish,
	.deinit = deinit,
};

struct analysis *timesync_add(struct pass *pass, const struct filter *rows)
{
	struct timesync *timesync = pass_add(pass, &timesync_analysis, sizeof(*timesync));

	timesync->filter = *rows;
	timesync->offsets = offsets_create(pass->model);
	return &timesync->analysis;
}

static void add_row(struct result *result, struct owner owner, const struct tsc_period *period)
{
	bool has_ratio = period->known && period->ratio;
	struct timesync_row row = {
		.owner = owner,
		.period = period_between(period->begin, period->end),
		.tsc_offset = optional_uint(period->known, period->offset),
		.tsc_ratio = optional_uint(has_ratio, period->ratio),
		.tsc_shift = optional_uint(has_ratio, period->shift),
		.offset = "unknown",
		.ratio = "unknown",
		.source = period->source,
	};

	if (period->known)
		row.offset = result_printf(result, "%" PRId64, (int64_t)period->offset);
	if (has_ratio)
		row.ratio = result_printf(result, "%.9g",
					  ldexp((double)period->ratio, -(int)period->shift));
	g_array_append_val(result->rows, row);
}

static void add_track(struct result *result, const struct timesync *timesync,
		      const struct tsc_track *track)
{
	const struct model *model = timesync->analysis.model;
	const struct filter *filter = &timesync->filter;
	int64_t begin = time_resolve(filter->begin, model->trace_begin, -TIME_MAX);
	int64_t end = time_resolve(filter->end, model->trace_begin, TIME_MAX);
	struct owner owner = {
		.pid = optional_int(true, track->pid),
		.vm = result_text(result, model_vm_name(model, track->pid)),
		.vcpu = optional_int(true, track->id),
		.tid = optional_int(true, track->tid),
	};

	if (!filter_selects(filter, track->pid, track->id))
		return;
	for (unsigned int i = 0; i < track->periods->len; i++) {
		const struct tsc_period *period =
			&g_array_index(track->periods, struct tsc_period, i);

		if (period->end >= begin && period->begin <= end)
			add_row(result, owner, period);
	}
}

struct timesync_result *timesync_result(struct analysis *analysis)
{
	const struct timesync *timesync = (struct timesync *)analysis;
	const struct offsets *offsets = timesync->offsets;
	struct timesync_result *result =
		result_create(sizeof(*result), sizeof(struct timesync_row), analysis->model);
	g_autoptr(GError) problem = NULL;

	if (host_clock_check(&offsets->clock, &problem)) {
		result->khz = offsets->clock.khz;
	} else {
		warning("%s", problem->message);
		result->clock_problem = result_text(&result->common, problem->message);
	}
	result->anchors = offsets->clock.anchors->len;
	for (unsigned int i = 0; i < offsets->tracks->len; i++)
		add_track(&result->common, timesync, offsets->tracks->pdata[i]);
	return result;
}
