/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * CPUs on which no ordinary task gets to run, as under a spinning SCHED_FIFO vCPU with real-time
 * throttling off.
 *
 * LTTng waits for an ordinary kernel thread on every CPU when it makes or frees a channel, and in
 * each statedump. The wait can't be interrupted, and holds up the session daemon for all of its
 * users. So we look before each of those steps.
 */
#ifndef LTTNG_KVM_HOST_CPUS_H
#define LTTNG_KVM_HOST_CPUS_H

#include "base/error.h"

struct starved_cpu {
	int cpu;
	int pid, tid; /* the real-time thread that has it; 0 if we can't see one */
	char comm[32];
};

/* An array of struct starved_cpu. It takes a few seconds if there is one, and else very little. */
GArray *cpus_find_starved(void);
/* For an array that isn't empty: which CPUs they are, and who has them. The caller frees it. */
char *cpus_describe(const GArray *starved);
bool cpus_any_starved(void);
/* Fails, saying what to change, if a CPU is starved. */
bool cpus_check(GError **err);

#endif
