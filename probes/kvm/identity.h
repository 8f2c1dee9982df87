/* SPDX-License-Identifier: GPL-2.0-only */
/* `vm_id` and `exit_count`: which VM a hit belongs to, and which of its vCPU's exits. */
#ifndef LTTNG_KVM_PROBES_KVM_IDENTITY_H
#define LTTNG_KVM_PROBES_KVM_IDENTITY_H

#include <linux/kvm_host.h>
#include <linux/percpu.h>

#include "compat/kernel.h"

struct lkvm_identity_cache {
	const struct kvm *kvm; /* compared, and never followed */
	u32 vm_id;
	pid_t pid;
};

DECLARE_PER_CPU(struct lkvm_identity_cache, lkvm_identity_cache);

void lkvm_identity_init(void);

/*
 * A keyed hash of the VM's address. So it needs no table, and nobody has to tell us that a VM has
 * died. It is never SCHEMA_VM_UNKNOWN.
 */
u32 lkvm_identity_vm_id(const struct kvm *kvm);
void lkvm_identity_fill_cache(const struct kvm *kvm);

/*
 * The same, for an entry or an exit. An id depends only on the address, so the cache is never
 * stale. No interrupt fires these two events, so with preemption off it has one user.
 *
 * Filling the cache is also when a new VM is noticed. That one may have the address of a dead one,
 * so the process is compared too.
 */
static __always_inline u32 lkvm_identity_cached_vm_id(const struct kvm_vcpu *vcpu)
{
	u32 vm_id;

	lkvm_compat_probe_preempt_disable();
	if (unlikely(__this_cpu_read(lkvm_identity_cache.kvm) != vcpu->kvm ||
		     __this_cpu_read(lkvm_identity_cache.pid) != current->tgid))
		lkvm_identity_fill_cache(vcpu->kvm);
	vm_id = __this_cpu_read(lkvm_identity_cache.vm_id);
	lkvm_compat_probe_preempt_enable();
	return vm_id;
}

/* The number of the vCPU's latest exit, from 1. Right everywhere but at kvm_exit itself. */
static __always_inline u64 lkvm_identity_exits(const struct kvm_vcpu *vcpu)
{
	return READ_ONCE(vcpu->stat.exits);
}

/*
 * The same, at kvm_exit. KVM counts an exit once it has marked the vCPU as outside the guest, or
 * just before it re-enters on a fast path. x86 fires the tracepoint before either, except for SVM
 * on some kernels. Those, arm64 and RISC-V fire it after the count. So the mark tells which it is.
 */
static __always_inline u64 lkvm_identity_exits_at_exit(const struct kvm_vcpu *vcpu)
{
	return vcpu->stat.exits + (vcpu->mode != OUTSIDE_GUEST_MODE);
}

#endif
