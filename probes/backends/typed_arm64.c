// SPDX-License-Identifier: GPL-2.0-only
/* Typed probes for arm64. The records repeat the fields of the kernel's kvm_entry and kvm_exit. */
#include "compat/kvm.h"
#include "probes/arch/arm64.h"
#include "probes/backends/typed.h"

struct entry_record {
	u64 vcpu_pc;
	char tail[LKVM_HIT_TAIL_SIZE];
} __packed;

struct exit_record {
	s32 ret;
	u32 esr_ec;
	u64 vcpu_pc;
	char tail[LKVM_HIT_TAIL_SIZE];
} __packed;

static void lkvm_typed_on_entry(void *data, unsigned long vcpu_pc)
{
	struct entry_record record = { vcpu_pc };

	lkvm_typed_consume(record, LKVM_ROLE_ENTRY, .vcpu = lkvm_current_vcpu(),
			   .adds_vcpu_id = true);
}

static void lkvm_typed_on_exit(void *data, int ret, unsigned int esr_ec, unsigned long vcpu_pc)
{
	struct exit_record record = { ARM_EXCEPTION_CODE(ret),
				      ARM_EXCEPTION_IS_TRAP(ret) ? esr_ec : 0, vcpu_pc };
	struct kvm_vcpu *vcpu = lkvm_current_vcpu();

	lkvm_typed_consume(record, LKVM_ROLE_EXIT, .vcpu = vcpu, .adds_vcpu_id = true,
			   .reason = lkvm_arm64_reason(record.ret, esr_ec),
			   .flags = vcpu ? lkvm_arm64_flags(vcpu, record.ret, esr_ec) : 0,
			   .guest_rip = vcpu_pc);
}

/* clang-format off */
const struct lkvm_typed_probes lkvm_typed_probes = {
	.entry = {
		.function = lkvm_typed_on_entry,
		.nr_arguments = 1,
		.fields = {
			LKVM_TYPED_FIELD(entry_record, vcpu_pc),
		},
	},
	.exit = {
		.function = lkvm_typed_on_exit,
		.nr_arguments = 3,
		.fields = {
			LKVM_TYPED_FIELD(exit_record, ret),
			LKVM_TYPED_FIELD(exit_record, esr_ec),
			LKVM_TYPED_FIELD(exit_record, vcpu_pc),
		},
	},
};
/* clang-format on */
