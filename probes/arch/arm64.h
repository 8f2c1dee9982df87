/* SPDX-License-Identifier: GPL-2.0-only */
/* What arm64.c shares with the typed probes, which need it inline. */
#ifndef LTTNG_KVM_PROBES_ARCH_ARM64_H
#define LTTNG_KVM_PROBES_ARCH_ARM64_H

#include <linux/kvm_host.h>

#define LKVM_REASON_NOT_A_TRAP 0x80000000u

static inline u32 lkvm_arm64_reason(u64 ret, u64 esr_ec)
{
	return ret == ARM_EXCEPTION_TRAP ? esr_ec : LKVM_REASON_NOT_A_TRAP | ret;
}

#endif
