/* SPDX-License-Identifier: GPL-2.0-only */
/* The flight recorder: decides when a slow exit gets a snapshot. */
#ifndef LTTNG_KVM_HOST_FLIGHT_H
#define LTTNG_KVM_HOST_FLIGHT_H

#include "host/folder.h"
#include "host/marks.h"
#include "host/trigger.h"

struct flight_config {
	uint64_t threshold_ns;
	uint64_t spacing_ns; /* the least time between snapshots */
	uint64_t max_bytes; /* 0 to choose */
};

struct flight {
	struct flight_config config;
	struct session *session;
	struct marks *marks;
	const struct folder *folder;
	struct trigger *trigger;
	struct slow_exits waiting; /* since the last snapshot */
	gint64 next_allowed;
	unsigned int snapshots;
	uint64_t bytes;
	bool capped; /* another snapshot might not fit in max_bytes */
};

/* Fails if a snapshot of these buffers could pass max_bytes. */
bool flight_check(const struct flight_config *config, const struct buffers *buffers, GError **err);
bool flight_init(struct flight *flight, const struct flight_config *config, struct session *session,
		 struct marks *marks, const struct folder *folder, GError **err);
void flight_deinit(struct flight *flight);
/* Writes a snapshot if one is due. The `last` call doesn't wait for the rate limit. */
bool flight_poll(struct flight *flight, bool last, GError **err);

#endif
