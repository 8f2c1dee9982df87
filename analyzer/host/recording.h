/* SPDX-License-Identifier: GPL-2.0-only */
/* One recording, from making its folder to its summary. */
#ifndef LTTNG_KVM_HOST_RECORDING_H
#define LTTNG_KVM_HOST_RECORDING_H

#include "host/flight.h"

struct recording_config {
	struct session_config session;
	struct flight_config flight; /* for SESSION_SNAPSHOTS */
	const char *shown; /* the destination as the user gave it */
	uint64_t duration_ns; /* 0: no limit */
	char **command; /* may be NULL */
};

/* Returns the exit status. */
int recording_run(const struct recording_config *config);

#endif
