// SPDX-License-Identifier: GPL-2.0-only
/* arm64. The guest runs at EL1 with its MMU off. */
#include <linux/psci.h>
#include <stddef.h>

#include "guest.h"

#define EC_WFX 0x01
#define EC_HVC64 0x16
#define EC_SYS64 0x18
#define SMCCC_VERSION 0x80000000UL

PAYLOAD void guest_cpuid(void)
{
	asm volatile("mrs x0, id_aa64pfr0_el1" : : : "x0");
}

PAYLOAD void guest_mmio_read(uintptr_t address)
{
	asm volatile(LABEL(mmio_read_instruction) "ldr w1, [%0]" : : "r"(address) : "x1");
}

PAYLOAD void guest_mmio_write(uintptr_t address, uint32_t value)
{
	asm volatile(LABEL(mmio_write_instruction) "str %w1, [%0]" : : "r"(address), "r"(value));
}

PAYLOAD void guest_port_read(uintptr_t mmio)
{
	guest_mmio_read(mmio + MMIO_PORT);
}

PAYLOAD void guest_port_write(uintptr_t mmio, uint32_t value)
{
	guest_mmio_write(mmio + MMIO_PORT, value);
}

PAYLOAD void guest_msr_read(void)
{
	asm volatile("mrs x0, oslsr_el1" : : : "x0");
}

PAYLOAD void guest_msr_write(void)
{
	asm volatile("msr oslar_el1, xzr");
}

PAYLOAD void guest_halt(void)
{
	asm volatile("wfi");
}

PAYLOAD void guest_suspend(void)
{
	asm volatile("mov x0, %0\nmov x1, #0\nhvc #0"
		     :
		     : "r"((uint64_t)PSCI_0_2_FN64_CPU_SUSPEND)
		     : "x0", "x1", "x2", "x3");
}

/* A processor need not trap it, so it has no count among the exits. */
PAYLOAD void guest_false_halt(void)
{
	asm volatile("wfe");
}

PAYLOAD void guest_nested(void)
{
}

PAYLOAD void guest_hypercall(void)
{
	asm volatile("mov x0, %0\nhvc #0" : : "r"(SMCCC_VERSION) : "x0", "x1", "x2", "x3");
}

PAYLOAD uint64_t guest_counter(void)
{
	uint64_t value;

	asm volatile("isb\nmrs %0, cntvct_el0" : "=r"(value));
	return value;
}

const struct isa *arch_isa(void)
{
	static struct isa arm64 = {
		.name = "arm64",
		.halt_stat = "wfi_exit_stat",
		.reason[OP_CPUID] = { "SYS64", EC_SYS64 },
		.reason[OP_MSR_READ] = { "SYS64", EC_SYS64 },
		.reason[OP_MSR_WRITE] = { "SYS64", EC_SYS64 },
		.reason[OP_HALT] = { "WFx", EC_WFX },
		.reason[OP_HYPERCALL] = { "HVC64", EC_HVC64 },
	};

	if (options.suspend)
		arm64.reason[OP_HALT] = arm64.reason[OP_HYPERCALL];
	return &arm64;
}

void arch_vm_init(struct vm *vm)
{
	__builtin___clear_cache(vm->ram + GUEST_CODE, vm->ram + GUEST_CODE + GUEST_PAGE);
}

static void set_register(struct vcpu *vcpu, uint64_t index, uint64_t value)
{
	struct kvm_one_reg reg = { KVM_REG_ARM64 | KVM_REG_SIZE_U64 | KVM_REG_ARM_CORE | index,
				   (uintptr_t)&value };

	KVM(vcpu->fd, KVM_SET_ONE_REG, &reg);
}

/* A GICv3, at the addresses of QEMU's `virt` machine. It must follow the VM's last vCPU. */
static void add_gic(struct vm *vm)
{
	struct kvm_create_device gic = { .type = KVM_DEV_TYPE_ARM_VGIC_V3 };
	uint64_t distributor = 0x8000000, redistributors = 0x80a0000;
	const struct kvm_device_attr steps[] = {
		{ 0, KVM_DEV_ARM_VGIC_GRP_ADDR, KVM_VGIC_V3_ADDR_TYPE_DIST,
		  (uintptr_t)&distributor },
		{ 0, KVM_DEV_ARM_VGIC_GRP_ADDR, KVM_VGIC_V3_ADDR_TYPE_REDIST,
		  (uintptr_t)&redistributors },
		{ 0, KVM_DEV_ARM_VGIC_GRP_CTRL, KVM_DEV_ARM_VGIC_CTRL_INIT, 0 },
	};

	KVM(vm->fd, KVM_CREATE_DEVICE, &gic);
	for (size_t i = 0; i < sizeof(steps) / sizeof(*steps); i++)
		KVM(gic.fd, KVM_SET_DEVICE_ATTR, &steps[i]);
}

void arch_vcpu_init(struct vcpu *vcpu, int kvm)
{
	struct kvm_vcpu_init init;

	(void)kvm;
	KVM(vcpu->vm->fd, KVM_ARM_PREFERRED_TARGET, &init);
	if (options.suspend)
		init.features[0] |= 1 << KVM_ARM_VCPU_PSCI_0_2;
	KVM(vcpu->fd, KVM_ARM_VCPU_INIT, &init);
	set_register(vcpu, KVM_REG_ARM_CORE_REG(regs.pc), guest_address(guest_main));
	set_register(vcpu, KVM_REG_ARM_CORE_REG(sp_el1), vcpu->mailbox_address + GUEST_PAGE);
	set_register(vcpu, KVM_REG_ARM_CORE_REG(regs.regs[0]), vcpu->mailbox_address);
	set_register(vcpu, KVM_REG_ARM_CORE_REG(regs.regs[1]), vcpu->mmio_address);
	if (options.devices && (vcpu->index + 1) % options.vcpus == 0)
		add_gic(vcpu->vm);
}

void arch_end_halt(struct vcpu *vcpu)
{
	(void)vcpu;
}
