/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * While a tracing session exists, signals that would end us are held back and taken between
 * steps, so none interrupts an exchange with the daemon or skips the cleanup.
 */
#ifndef LTTNG_KVM_HOST_SIGNALS_H
#define LTTNG_KVM_HOST_SIGNALS_H

#include <stdbool.h>

void signals_hold(void);
/* Forgets those that are pending, and lets the next one end us. */
void signals_release(void);
/* Sleeps for up to `ms`, less if a child ends. True if we were told to stop. */
bool signals_wait(int ms);
/* A GSpawnChildSetupFunc that gives a child the signal mask that we started with. */
void signals_child_setup(void *unused);

#endif
