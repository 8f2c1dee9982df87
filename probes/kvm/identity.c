// SPDX-License-Identifier: GPL-2.0-only
#include <linux/random.h>
#include <linux/siphash.h>

#include "probes/kvm/identity.h"
#include "probes/kvm/newcomers.h"
#include "schema.h"

DEFINE_PER_CPU(struct lkvm_identity_cache, lkvm_identity_cache);

static siphash_key_t lkvm_identity_key __read_mostly;

void lkvm_identity_init(void)
{
	get_random_bytes(&lkvm_identity_key, sizeof(lkvm_identity_key));
}

u32 lkvm_identity_vm_id(const struct kvm *kvm)
{
	u32 hash = siphash_1u64((unsigned long)kvm, &lkvm_identity_key);

	return hash == SCHEMA_VM_UNKNOWN ? ~hash : hash;
}

void lkvm_identity_fill_cache(const struct kvm *kvm)
{
	u32 vm_id = lkvm_identity_vm_id(kvm);

	lockdep_assert_preemption_disabled();
	__this_cpu_write(lkvm_identity_cache.vm_id, vm_id);
	__this_cpu_write(lkvm_identity_cache.kvm, kvm);
	__this_cpu_write(lkvm_identity_cache.pid, current->tgid);
	lkvm_newcomers_note(vm_id);
}
