/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Whether KVM's structures are laid out as our headers say. We don't link against kvm.ko, so the
 * module loader doesn't check it, and a distribution may change them without renaming its kernel.
 */
#ifndef LTTNG_KVM_PROBES_KVM_ABI_H
#define LTTNG_KVM_PROBES_KVM_ABI_H

#include <linux/compiler.h>
#include <linux/errno.h>

extern int lkvm_abi_status;

/*
 * Check the KVM that has just gone live, which the caller pins; and forget it when it is unloaded.
 */
void lkvm_abi_check(void);
void lkvm_abi_reset(void);

/* Whether the KVM that was loaded last differed from our headers, even if it has been unloaded. */
bool lkvm_abi_differed(void);

/*
 * 0 if a struct kvm_vcpu may be read, -ESTALE if KVM was built otherwise, -ENOENT without KVM.
 * Under RCU, a 0 stays true: unloading KVM takes a grace period.
 */
static __always_inline int lkvm_abi_error(void)
{
	return READ_ONCE(lkvm_abi_status);
}

#endif
