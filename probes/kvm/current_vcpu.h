/* SPDX-License-Identifier: GPL-2.0-only */
/* Finds the vCPU of an entry or an exit, without trusting the tracepoint's arguments. */
#ifndef LTTNG_KVM_PROBES_KVM_CURRENT_VCPU_H
#define LTTNG_KVM_PROBES_KVM_CURRENT_VCPU_H

#include <linux/kvm_host.h>

#include "probes/kvm/abi.h"

/*
 * While a thread has a vCPU loaded, as it has at every entry and exit, KVM keeps a preempt notifier
 * on it. That notifier is a member of struct kvm_vcpu, and nothing else in the kernel registers
 * one. The caller must know that lkvm_abi_error() is 0.
 */
static __always_inline bool lkvm_find_current_vcpu(struct kvm_vcpu **vcpu)
{
	struct hlist_node *link = current->preempt_notifiers.first;

	if (unlikely(!link))
		return false;
	*vcpu = container_of(link, struct kvm_vcpu, preempt_notifier.link);
	return true;
}

/* NULL if there is none, or if KVM doesn't match our headers. */
static __always_inline struct kvm_vcpu *lkvm_current_vcpu(void)
{
	struct kvm_vcpu *vcpu;

	return !lkvm_abi_error() && lkvm_find_current_vcpu(&vcpu) ? vcpu : NULL;
}

#endif
