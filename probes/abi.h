/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Whether KVM's structures are laid out as our headers say. We don't link against kvm.ko, so the
 * module loader doesn't check it, and a distribution may change them without renaming its kernel.
 */
#ifndef LTTNG_KVM_PROBES_ABI_H
#define LTTNG_KVM_PROBES_ABI_H

#include <linux/compiler.h>
#include <linux/errno.h>

extern int abi_status;

/* Callers serialize these two. KVM is live and pinned during the first. */
void abi_kvm_came(void);
void abi_kvm_went(void);

/* Of the KVM that came last, even if it has gone. */
bool abi_differed(void);

/*
 * 0 if a struct kvm_vcpu may be read, -ESTALE if KVM was built otherwise, -ENOENT without KVM.
 * Under RCU, a 0 stays true: unloading KVM takes a grace period.
 */
static __always_inline int abi_error(void)
{
	return READ_ONCE(abi_status);
}

#endif
