/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A tracing session belongs to the daemon, and would go on filling the disk if we were killed.
 * The guardian is a process that waits for that, and cleans up.
 */
#ifndef LTTNG_KVM_HOST_GUARDIAN_H
#define LTTNG_KVM_HOST_GUARDIAN_H

#include "base/error.h"

struct guardian {
	pid_t pid;
	int lifeline;
};

/*
 * Guards the tracing session and the trigger called `name`, and the folder `scratch`, which may be
 * NULL. It forks, so call it before any thread starts.
 */
bool guardian_start(struct guardian *guardian, const char *name, const char *scratch, GError **err);
void guardian_dismiss(struct guardian *guardian);

#endif
