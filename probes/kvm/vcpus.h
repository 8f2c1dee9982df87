/* SPDX-License-Identifier: GPL-2.0-only */
/* Finds every live vCPU, without sleeping and without linking against KVM. */
#ifndef LTTNG_KVM_PROBES_KVM_VCPUS_H
#define LTTNG_KVM_PROBES_KVM_VCPUS_H

#include <linux/types.h>

struct kvm_vcpu;

/* Called under RCU and a spinlock, once for each descriptor that a VM's own process has open. */
typedef void lkvm_vcpu_visitor(struct kvm_vcpu *vcpu, pid_t pid, const void *argument);

/* Returns 0, or an error that says why some vCPUs may have been left out. */
int lkvm_vcpus_visit(lkvm_vcpu_visitor *visit, const void *argument);

#endif
