/* SPDX-License-Identifier: GPL-2.0-only */
/* What riscv.c shares with the typed probes, which need it inline. */
#ifndef LTTNG_KVM_PROBES_ARCH_RISCV_H
#define LTTNG_KVM_PROBES_ARCH_RISCV_H

#include <linux/kvm_host.h>
#include <asm/csr.h>

#define LKVM_REASON_INTERRUPT 0x80000000u

static inline u32 lkvm_riscv_reason(u64 scause, u64 unused)
{
	return (scause & CAUSE_IRQ_FLAG ? LKVM_REASON_INTERRUPT : 0) | (u32)scause;
}

#endif
