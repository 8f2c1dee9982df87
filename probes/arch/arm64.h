/* SPDX-License-Identifier: GPL-2.0-only */
/* What arm64.c shares with the typed probes, which need it inline. */
#ifndef LTTNG_KVM_PROBES_ARCH_ARM64_H
#define LTTNG_KVM_PROBES_ARCH_ARM64_H

#include <linux/kvm_host.h>
#include <uapi/linux/psci.h>
#include <asm/kvm_emulate.h>

#include "compat/kvm.h"
#include "schema.h"

#define LKVM_REASON_NOT_A_TRAP 0x80000000u

static inline u32 lkvm_arm64_reason(u64 ret, u64 esr_ec)
{
	return ret == ARM_EXCEPTION_TRAP ? esr_ec : LKVM_REASON_NOT_A_TRAP | ret;
}

/* WFE only yields the CPU. A vCPU that has turned itself off is as idle as a suspended one. */
static inline bool lkvm_arm64_is_halt(struct kvm_vcpu *vcpu, u64 esr_ec)
{
	u32 function = vcpu_get_reg(vcpu, 0);

	if (esr_ec == ESR_ELx_EC_WFx)
		return !(kvm_vcpu_get_esr(vcpu) & ESR_ELx_WFx_ISS_WFE);
	if (esr_ec != ESR_ELx_EC_HVC64 && esr_ec != ESR_ELx_EC_HVC32 &&
	    !(LKVM_COMPAT_PSCI_BY_SMC &&
	      (esr_ec == ESR_ELx_EC_SMC64 || esr_ec == ESR_ELx_EC_SMC32)))
		return false;
	return function == PSCI_0_2_FN_CPU_SUSPEND || function == PSCI_0_2_FN64_CPU_SUSPEND ||
	       function == PSCI_0_2_FN_CPU_OFF;
}

static inline u16 lkvm_arm64_flags(struct kvm_vcpu *vcpu, u64 ret, u64 esr_ec)
{
	u16 flags = lkvm_compat_is_nested(vcpu) ? SCHEMA_FLAG_NESTED : 0;

	if (ret == ARM_EXCEPTION_TRAP && lkvm_arm64_is_halt(vcpu, esr_ec))
		flags |= SCHEMA_FLAG_HALT;
	return flags;
}

#endif
