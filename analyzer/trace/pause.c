// SPDX-License-Identifier: GPL-2.0-only
/*
 * Finds the times between `lttng stop` and a later `lttng start`. A trace doesn't mark them, yet an
 * event before a pause must not be paired with one after it. Two signs give a pause away: the stop
 * closes every stream's packet, and the start writes a statedump.
 */
#include "trace/feed.h"

/* In nanoseconds: the statedump begins at most this long after the first event of a start. */
#define MAX_STATEDUMP_DELAY 250000000

bool feed_marks_start(const struct feed *feed, const struct event_class *class)
{
	return !strcmp(class->name, "lttng_statedump_start") ||
	       !g_strcmp0(class->name, feed->sink->start_event);
}

static bool all_flushed_since(const struct feed *feed, int64_t time)
{
	for (unsigned int i = 0; i < feed->streams->len; i++) {
		const struct feed_stream *s = feed->streams->pdata[i];

		if (!s->ended && s->in_packet && s->resumed <= time)
			return false;
	}
	return true;
}

void feed_check_for_pause(struct feed *feed, int64_t now)
{
	const struct loss_range pause = {
		.kind = LOSS_PAUSE,
		.begin = CLAMP(feed->last_packet_end, feed->last_time, now - 1),
		.end = now,
		.count = 1,
		.cpu = ANY_CPU,
		.last_event = feed->last_time,
	};

	if (feed->look_for_start && !feed_is_quiet(feed) &&
	    all_flushed_since(feed, feed->last_time) &&
	    feed->look_for_start(feed->reader_data, now + MAX_STATEDUMP_DELAY))
		feed->sink->loss(feed->sink->data, &pause);
}
