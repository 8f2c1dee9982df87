/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A tracing session belongs to the daemon, and would go on filling the disk if we were killed.
 * The watchdog is a process that waits for that, and cleans up.
 */
#ifndef LTTNG_KVM_HOST_WATCHDOG_H
#define LTTNG_KVM_HOST_WATCHDOG_H

#include "base/error.h"

struct watchdog {
	pid_t pid;
	int pipe_fd; /* never written to: the watchdog sees it close when we end */
};

/*
 * Will remove the tracing session and the trigger called `name`, and the folder `scratch`, which
 * may be NULL. It forks, so call it before any thread starts.
 */
bool watchdog_start(struct watchdog *watchdog, const char *name, const char *scratch, GError **err);
/* Ends the watchdog before it cleans up. */
void watchdog_stop(struct watchdog *watchdog);

#endif
