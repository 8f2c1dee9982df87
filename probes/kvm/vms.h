/* SPDX-License-Identifier: GPL-2.0-only */
/* Copies what describes a VM out of KVM's structures, without waiting for that VM. */
#ifndef LTTNG_KVM_PROBES_KVM_VMS_H
#define LTTNG_KVM_PROBES_KVM_VMS_H

#include "probes/arch/arch.h"

#define LKVM_VM_MAX_SLOTS 512
#define LKVM_VM_MAX_RANGES 1024

struct lkvm_vm_slot {
	u64 gpa, size;
	u32 id, flags;
};

struct lkvm_vm_range {
	u64 address;
	u32 length;
	bool is_port;
	/* The function that serves it. Never called, and never recorded. */
	const void *handler;
	/* NULL until lkvm_vm_name_devices(), unless the range has no handler. */
	const char *device;
};

struct lkvm_vm {
	u32 nr_vcpus;
	u32 halt_poll_ns;
	struct lkvm_vm_settings settings;
	unsigned int nr_slots, nr_ranges;
	bool has_more_slots, has_more_ranges;
	struct lkvm_vm_slot slots[LKVM_VM_MAX_SLOTS];
	struct lkvm_vm_range ranges[LKVM_VM_MAX_RANGES];
};

/* The handlers that have been looked up in one walk. A lookup reads all of KVM's symbols. */
struct lkvm_vm_handlers {
	unsigned int count;
	struct {
		const void *handler;
		const char *device;
	} known[16];
};

/* Looks up what lkvm_vm_copy() needs, each time that KVM loads, before lkvm_abi_check(). */
void lkvm_vm_prepare(void);
/* Copies the VM of `vcpu`. Called by a visitor of lkvm_vcpus_visit(). */
void lkvm_vm_copy(struct lkvm_vm *vm, struct kvm_vcpu *vcpu);
/* Sets each range's `device`, to "" if it is unknown. May sleep. */
void lkvm_vm_name_devices(struct lkvm_vm *vm, struct lkvm_vm_handlers *handlers);

#endif
