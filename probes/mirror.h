/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The mirror lane. A perf counter on a tracepoint hands us the record that the kernel's own code
 * filled in, so no prototype of KVM's is assumed.
 */
#ifndef LTTNG_KVM_PROBES_MIRROR_H
#define LTTNG_KVM_PROBES_MIRROR_H

#include "probes/kvm_event.h"

/* The event is held. Opens a gap for each CPU that fails; call again to retry. False if one did. */
bool mirror_arm(struct kvm_event *event);
/* Takes an RCU grace period or two. */
void mirror_disarm(struct kvm_event *event);

/* `cpu` lost its counters when it went offline. Opens gaps until mirror_arm(). Takes no mutex. */
void mirror_cpu_came_online(unsigned int cpu);

/*
 * A BPF program on the tracepoint can hide its hits from every counter. If the armed `event` has
 * one, this asks for a witness and returns -EBUSY.
 */
int mirror_check_bpf(struct kvm_event *event);

#endif
