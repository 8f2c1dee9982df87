// SPDX-License-Identifier: GPL-2.0-only
#include "kvm/arch.h"

static const char *const halt_reasons[] = { "WFx", NULL };
static const char *const vcpu_events[] = { "kvm_hvc_arm64", NULL };
static const char *const hex_fields[] = { "ipa", NULL };

const struct arch arch_arm64 = {
	.event_prefix = "kvm_arm64_",
	.pc_field = "vcpu_pc",
	.halt_reasons = halt_reasons,
	.vcpu_events = vcpu_events,
	.hex_fields = hex_fields,
};
