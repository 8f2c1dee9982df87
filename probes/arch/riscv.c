// SPDX-License-Identifier: GPL-2.0-only
#include <asm/csr.h>
#include <asm/delay.h>
#include <asm/timex.h>

#include "probes/arch.h"
#include "probes/event_tables.h"
#include "probes/hit.h"

#define REASON_INTERRUPT 0x80000000u

struct entry_record {
	u64 pc;
	char tail[HIT_TAIL_SIZE];
} __packed;

struct exit_record {
	u64 sepc;
	u64 scause;
	u64 stval;
	u64 htval;
	u64 htinst;
	char tail[HIT_TAIL_SIZE];
} __packed;

/* kvm_exit's print format has no table here. */
#define EXCEPTION(name)     \
	{                   \
		name, #name \
	}
#define INTERRUPT(name)                      \
	{                                    \
		CAUSE_IRQ_FLAG | name, #name \
	}
static const struct trace_enum_row causes[] = {
	EXCEPTION(EXC_INST_MISALIGNED),
	EXCEPTION(EXC_INST_ACCESS),
	EXCEPTION(EXC_INST_ILLEGAL),
	EXCEPTION(EXC_BREAKPOINT),
	EXCEPTION(EXC_LOAD_MISALIGNED),
	EXCEPTION(EXC_LOAD_ACCESS),
	EXCEPTION(EXC_STORE_MISALIGNED),
	EXCEPTION(EXC_STORE_ACCESS),
	EXCEPTION(EXC_SYSCALL),
	EXCEPTION(EXC_HYPERVISOR_SYSCALL),
	EXCEPTION(EXC_SUPERVISOR_SYSCALL),
	EXCEPTION(EXC_INST_PAGE_FAULT),
	EXCEPTION(EXC_LOAD_PAGE_FAULT),
	EXCEPTION(EXC_STORE_PAGE_FAULT),
	EXCEPTION(EXC_INST_GUEST_PAGE_FAULT),
	EXCEPTION(EXC_LOAD_GUEST_PAGE_FAULT),
	EXCEPTION(EXC_VIRTUAL_INST_FAULT),
	EXCEPTION(EXC_STORE_GUEST_PAGE_FAULT),
	INTERRUPT(IRQ_S_SOFT),
	INTERRUPT(IRQ_VS_SOFT),
	INTERRUPT(IRQ_M_SOFT),
	INTERRUPT(IRQ_S_TIMER),
	INTERRUPT(IRQ_VS_TIMER),
	INTERRUPT(IRQ_M_TIMER),
	INTERRUPT(IRQ_S_EXT),
	INTERRUPT(IRQ_VS_EXT),
	INTERRUPT(IRQ_M_EXT),
	INTERRUPT(IRQ_S_GEXT),
	INTERRUPT(IRQ_PMU_OVF),
};

static const char *isa_name(void)
{
	return "riscv";
}

static u32 reason_of(u64 scause, u64 unused)
{
	return (scause & CAUSE_IRQ_FLAG ? REASON_INTERRUPT : 0) | (u32)scause;
}

static int add_tables(struct trace_enum_set *set, const struct trace_enum_map **reasons)
{
	struct trace_enum_map *by_cause = trace_enum_set_new_map(set, SCHEMA_TABLE_RISCV);
	struct trace_enum_map *by_reason = trace_enum_set_new_map(set, "riscv_kvm_reason");
	int error = by_cause && by_reason ? 0 : -ENOMEM;
	unsigned int i;

	for (i = 0; !error && i < ARRAY_SIZE(causes); i++) {
		error = trace_enum_map_add(by_cause, causes[i].id, causes[i].symbol);
		if (!error)
			error = trace_enum_map_add(by_reason, reason_of(causes[i].id, 0),
						   causes[i].symbol);
	}
	*reasons = by_reason;
	return error
		       ?: event_tables_name_field(set, catalog.by_role[ROLE_EXIT]->type, "scause",
						  by_cause);
}

static void on_entry(void *data, void *untrusted)
{
	struct kvm_vcpu *vcpu = hit_vcpu();
	struct entry_record record = { vcpu ? vcpu->arch.guest_context.sepc : 0 };

	hit_finish_direct(record, ROLE_ENTRY, .vcpu = vcpu, .adds_vcpu_id = true);
}

static void on_exit(void *data, const struct kvm_cpu_trap *trap)
{
	struct exit_record record = { trap->sepc, trap->scause, trap->stval, trap->htval,
				      trap->htinst };

	hit_finish_direct(record, ROLE_EXIT, .vcpu = hit_vcpu(), .adds_vcpu_id = true,
			  .reason = reason_of(trap->scause, 0), .guest_rip = trap->sepc);
}

static u64 read_counter(u64 *khz)
{
	*khz = riscv_timebase / 1000;
	return get_cycles64();
}

static struct guest_clock guest_clock(struct kvm_vcpu *vcpu)
{
	return (struct guest_clock){ .offset = vcpu->kvm->arch.timer.time_delta, .ratio = 1 };
}

const struct host_arch host_arch = {
	.name = "riscv",
	.isa = isa_name,
	.reason_fields = { "scause" },
	.rip_field = "sepc",
	.reason = reason_of,
	.add_tables = add_tables,
	/* WFI traps so. So does a CSR that KVM emulates, which can't be told from it here. */
	.halts = { "EXC_VIRTUAL_INST_FAULT" },
	.direct[ROLE_ENTRY] = { on_entry, 1, { DIRECT_FIELD(entry_record, pc) } },
	.direct[ROLE_EXIT] = { on_exit,
			       1,
			       { DIRECT_FIELD(exit_record, sepc), DIRECT_FIELD(exit_record, scause),
				 DIRECT_FIELD(exit_record, stval), DIRECT_FIELD(exit_record, htval),
				 DIRECT_FIELD(exit_record, htinst) } },
	.read_counter = read_counter,
	.guest_clock = guest_clock,
};
