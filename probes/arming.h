/* SPDX-License-Identifier: GPL-2.0-only */
/* Keeps each KVM event armed while LTTng listens to it, and only then. */
#ifndef LTTNG_KVM_PROBES_ARMING_H
#define LTTNG_KVM_PROBES_ARMING_H

int arming_init(void);
/* LTTng no longer listens to anything. */
void arming_exit(void);

/* The catalog is built, and KVM is live and pinned. Arms what is wanted before it returns. */
void arming_kvm_came(void);
void arming_kvm_went(void);

#endif
