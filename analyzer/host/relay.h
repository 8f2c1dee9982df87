/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * LTTng doesn't tell its clients when a relay hangs up: it drops the streams, and goes on.
 * So we watch for its connection to go from the kernel's list.
 */
#ifndef LTTNG_KVM_HOST_RELAY_H
#define LTTNG_KVM_HOST_RELAY_H

#include "base/error.h"

struct relay_watch {
	unsigned int port;
	unsigned int misses;
	gint64 last_seen; /* real time; 0 if never, as when the daemon is in another namespace */
};

/* Looks once more. */
bool relay_gone(struct relay_watch *watch);

#endif
