/* SPDX-License-Identifier: GPL-2.0-only */
/* One recording, from making its folder to its end. */
#ifndef LTTNG_KVM_HOST_RECORDING_H
#define LTTNG_KVM_HOST_RECORDING_H

#include "host/flight.h"

struct recording_config {
	struct session_config session; /* without its buffers, facts and cleanup */
	uint64_t buffer_size; /* for each CPU, a power of two; 0 to choose one */
	struct flight_config flight; /* for SESSION_SNAPSHOTS */
	struct qemu_maps_config maps;
	const char *shown; /* the destination as the user gave it */
	uint64_t duration_ns; /* 0: no limit */
	char **command; /* may be NULL */
};

struct recording_outcome {
	bool started; /* if not, nothing was kept, and the rest is unset */
	bool whole; /* LTTng took every step to the end */
	char session_name[64];
	uint64_t elapsed_ns;
	struct session_loss loss;
	unsigned int snapshots;
	uint64_t snapshot_bytes;
	int64_t relay_last_seen; /* a time, or 0 */
};

/* Prints its own errors. Returns the exit status. */
int recording_run(const struct recording_config *config, struct recording_outcome *outcome);

#endif
