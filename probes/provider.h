/* SPDX-License-Identifier: GPL-2.0-only */
/* Offers our event types to LTTng. */
#ifndef LTTNG_KVM_PROBES_PROVIDER_H
#define LTTNG_KVM_PROBES_PROVIDER_H

/* Claims the providers' names, with no events. Fails while a stock KVM probe holds one. */
int provider_init(void);
/*
 * Offers every event type that exists. Called once. LTTng may make events from them at once, so
 * from here on no type may change or go until provider_exit(), and the module's load can't fail.
 */
void provider_publish(void);
void provider_exit(void);

#endif
