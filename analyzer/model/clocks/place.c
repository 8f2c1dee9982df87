// SPDX-License-Identifier: GPL-2.0-only
/*
 * After an offset steps back, one TSC value stands for several times. Readings come in order, so
 * one sweep gives each its earliest possible time, and a sweep from the end its latest. A reading
 * is placed only if the two agree.
 */
#include "model/clocks/place.h"

/* How far outside the vCPU's runs the host clock's error may put a reading. */
#define SLACK_NS 200000

struct sweep {
	const struct offsets *offsets;
	const struct tsc_period *periods;
	int nr_periods;
	int direction; /* 1 or -1 */
	int period; /* where the last reading went */
	int64_t time;
};

static uint64_t host_counter(const struct tsc_period *period, uint64_t tsc)
{
	uint64_t scaled = tsc - period->offset;

	return period->ratio ? ((unsigned __int128)scaled << period->shift) / period->ratio
			     : scaled;
}

/* The first and last periods reach outside the trace, as the guest's file may. */
static bool fits(const struct sweep *sweep, int index, int64_t time)
{
	const struct tsc_period *period = &sweep->periods[index];
	bool from_start = !index && period->begin <= sweep->offsets->model->begin;

	if (!from_start && time < MAX(period->begin, period->first_run - SLACK_NS))
		return false;
	if (index == sweep->nr_periods - 1)
		return true;
	return time <= period->end && (!period->last_run || time <= period->last_run + SLACK_NS);
}

static bool advance(struct sweep *sweep, uint64_t tsc)
{
	for (int i = sweep->period; i >= 0 && i < sweep->nr_periods; i += sweep->direction) {
		int64_t time;

		if (!sweep->periods[i].known)
			continue;
		time = host_clock_time(&sweep->offsets->clock,
				       host_counter(&sweep->periods[i], tsc));
		if ((time - sweep->time) * sweep->direction >= 0 && fits(sweep, i, time)) {
			sweep->period = i;
			sweep->time = time;
			return true;
		}
	}
	return false;
}

void place_readings(const struct offsets *offsets, const struct tsc_track *track,
		    struct placement *readings, unsigned int count)
{
	const struct tsc_period *periods = (void *)track->periods->data;
	int nr_periods = (int)track->periods->len;
	struct sweep early = { offsets, periods, nr_periods, 1, 0, -TIME_MAX };
	struct sweep late = { offsets, periods, nr_periods, -1, nr_periods - 1, TIME_MAX };
	const struct model *model = offsets->model;

	for (unsigned int i = 0; i < count; i++) {
		readings[i].verdict = advance(&early, readings[i].tsc) ? PLACED : PLACE_UNKNOWN;
		readings[i].time = early.time;
		readings[i].ratio_assumed = !periods[early.period].ratio;
	}
	for (unsigned int i = count; i--;) {
		struct placement *reading = &readings[i];

		if (!advance(&late, reading->tsc) || reading->verdict != PLACED)
			reading->verdict = PLACE_UNKNOWN;
		else if (late.time != reading->time)
			reading->verdict = PLACE_AMBIGUOUS;
		else if (reading->time < model->begin || reading->time > model->end)
			reading->verdict = PLACE_OUTSIDE;
	}
}
