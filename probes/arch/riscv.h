/* SPDX-License-Identifier: GPL-2.0-only */
/* What riscv.c shares with the typed probes, which need it inline. */
#ifndef LTTNG_KVM_PROBES_ARCH_RISCV_H
#define LTTNG_KVM_PROBES_ARCH_RISCV_H

#include <linux/kvm_host.h>
#include <asm/csr.h>
#include <asm/sbi.h>

#include "schema.h"

#define LKVM_REASON_INTERRUPT 0x80000000u
#define LKVM_RISCV_WFI 0x10500073

static inline u32 lkvm_riscv_reason(u64 scause, u64 unused)
{
	return (scause & CAUSE_IRQ_FLAG ? LKVM_REASON_INTERRUPT : 0) | (u32)scause;
}

/*
 * WFI has the same cause as a CSR access that KVM emulates, and `stval` holds the instruction. A
 * processor may leave that 0, and then we go by the cause alone, as kvm_halt_reason does.
 */
static inline u16 lkvm_riscv_flags(struct kvm_vcpu *vcpu, u64 scause, u64 stval)
{
	const struct kvm_cpu_context *guest = &vcpu->arch.guest_context;
	bool is_halt = false;

	if (scause == EXC_VIRTUAL_INST_FAULT)
		is_halt = stval == LKVM_RISCV_WFI || !stval;
	else if (scause == EXC_SUPERVISOR_SYSCALL && guest->a7 == SBI_EXT_HSM)
		is_halt =
			guest->a6 == SBI_EXT_HSM_HART_SUSPEND || guest->a6 == SBI_EXT_HSM_HART_STOP;
	return is_halt ? SCHEMA_FLAG_HALT : 0;
}

#endif
