/* SPDX-License-Identifier: GPL-2.0-only */
/* The providers under which LTTng offers our events. */
#ifndef LTTNG_KVM_PROBES_KVM_PROVIDERS_H
#define LTTNG_KVM_PROBES_KVM_PROVIDERS_H

/* Claims the providers' names, with no events. Fails while a stock KVM probe holds one. */
int lkvm_providers_init(void);
/*
 * Offers every event type that exists. Called once. LTTng may make events from them at once, so
 * from here on no type may change or go until lkvm_providers_exit(), and the module's load can't
 * fail.
 */
void lkvm_providers_publish(void);
void lkvm_providers_exit(void);

#endif
