/* SPDX-License-Identifier: GPL-2.0-only */
/* Finds every live vCPU, without linking against KVM and without waiting for any VM. */
#ifndef LTTNG_KVM_PROBES_KVM_VCPUS_H
#define LTTNG_KVM_PROBES_KVM_VCPUS_H

#include <linux/types.h>

struct kvm_vcpu;

/* Called under RCU and a spinlock, once for each descriptor that a VM's own process has open. */
typedef void lkvm_vcpu_visitor(struct kvm_vcpu *vcpu, pid_t pid, void *argument);

/* May sleep. Returns 0, or an error that says why some vCPUs may have been left out. */
int lkvm_vcpus_visit(lkvm_vcpu_visitor *visit, void *argument);

/* What the vCPU is doing at this instant: one of SCHEMA_STATE_*. */
const char *lkvm_vcpu_state(struct kvm_vcpu *vcpu);

#endif
