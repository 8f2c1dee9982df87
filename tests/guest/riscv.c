// SPDX-License-Identifier: GPL-2.0-only
/* RISC-V. The guest runs in VS-mode with its MMU off. */
#include <stddef.h>

#include "guest.h"

#define CAUSE_SUPERVISOR_SYSCALL 10
#define CAUSE_VIRTUAL_INST_FAULT 22
#define SBI_EXT_BASE "0x10"
#define SBI_EXT_HSM "0x48534d"
#define SBI_HART_SUSPEND "3"
#define CSR_HSTATUS "0x600"

/* Asks for the SBI's version. */
PAYLOAD void guest_cpuid(void)
{
	asm volatile("li a7, " SBI_EXT_BASE "\nli a6, 0\necall" : : : "a0", "a1", "a6", "a7");
}

PAYLOAD void guest_mmio_read(uintptr_t address)
{
	asm volatile(LABEL(mmio_read_instruction) "lw t0, 0(%0)" : : "r"(address) : "t0");
}

PAYLOAD void guest_mmio_write(uintptr_t address, uint32_t value)
{
	asm volatile(LABEL(mmio_write_instruction) "sw %1, 0(%0)" : : "r"(address), "r"(value));
}

PAYLOAD void guest_port_read(uintptr_t mmio)
{
	guest_mmio_read(mmio + MMIO_PORT);
}

PAYLOAD void guest_port_write(uintptr_t mmio, uint32_t value)
{
	guest_mmio_write(mmio + MMIO_PORT, value);
}

/* Each CSR that KVM emulates needs an extension that the host may lack. */
PAYLOAD void guest_msr_read(void)
{
	guest_cpuid();
}

PAYLOAD void guest_msr_write(void)
{
	guest_cpuid();
}

PAYLOAD void guest_halt(void)
{
	asm volatile("wfi");
}

PAYLOAD void guest_suspend(void)
{
	asm volatile("li a7, " SBI_EXT_HSM "\nli a6, " SBI_HART_SUSPEND "\nli a0, 0\necall"
		     :
		     :
		     : "a0", "a1", "a6", "a7");
}

/* KVM refuses this CSR, and gives the guest a trap, whose handler is the next instruction. */
PAYLOAD void guest_false_halt(void)
{
	asm volatile("lla t0, 1f\ncsrw stvec, t0\ncsrr t0, " CSR_HSTATUS "\n.balign 4\n1:"
		     :
		     :
		     : "t0");
}

PAYLOAD void guest_nested(void)
{
}

PAYLOAD void guest_hypercall(void)
{
	guest_cpuid();
}

PAYLOAD uint64_t guest_counter(void)
{
	uint64_t value;

	asm volatile("rdtime %0" : "=r"(value));
	return value;
}

const struct isa *arch_isa(void)
{
	static struct isa riscv = {
		.name = "riscv",
		.halt_stat = "wfi_exit_stat",
		.reason[OP_CPUID] = { "EXC_SUPERVISOR_SYSCALL", CAUSE_SUPERVISOR_SYSCALL },
		.reason[OP_MSR_READ] = { "EXC_SUPERVISOR_SYSCALL", CAUSE_SUPERVISOR_SYSCALL },
		.reason[OP_MSR_WRITE] = { "EXC_SUPERVISOR_SYSCALL", CAUSE_SUPERVISOR_SYSCALL },
		.reason[OP_HALT] = { "EXC_VIRTUAL_INST_FAULT", CAUSE_VIRTUAL_INST_FAULT },
		.reason[OP_FALSE_HALT] = { "EXC_VIRTUAL_INST_FAULT", CAUSE_VIRTUAL_INST_FAULT },
		.reason[OP_HYPERCALL] = { "EXC_SUPERVISOR_SYSCALL", CAUSE_SUPERVISOR_SYSCALL },
	};

	if (options.suspend)
		riscv.reason[OP_HALT] = riscv.reason[OP_HYPERCALL];
	return &riscv;
}

void arch_vm_init(struct vm *vm)
{
	__builtin___clear_cache(vm->ram + GUEST_CODE, vm->ram + GUEST_CODE + GUEST_PAGE);
}

static void set_register(struct vcpu *vcpu, uint64_t index, uint64_t value)
{
	struct kvm_one_reg reg = { KVM_REG_RISCV | KVM_REG_SIZE_U64 | KVM_REG_RISCV_CORE | index,
				   (uintptr_t)&value };

	KVM(vcpu->fd, KVM_SET_ONE_REG, &reg);
}

void arch_vcpu_init(struct vcpu *vcpu, int kvm)
{
	struct kvm_mp_state state = { KVM_MP_STATE_RUNNABLE };

	(void)kvm;
	set_register(vcpu, KVM_REG_RISCV_CORE_REG(regs.pc), guest_address(guest_main));
	set_register(vcpu, KVM_REG_RISCV_CORE_REG(regs.sp), vcpu->mailbox_address + GUEST_PAGE);
	set_register(vcpu, KVM_REG_RISCV_CORE_REG(regs.a0), vcpu->mailbox_address);
	set_register(vcpu, KVM_REG_RISCV_CORE_REG(regs.a1), vcpu->mmio_address);
	/* All vCPUs but the first wait to be started. */
	KVM(vcpu->fd, KVM_SET_MP_STATE, &state);
}

void arch_end_halt(struct vcpu *vcpu)
{
	(void)vcpu;
}
