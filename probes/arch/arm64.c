// SPDX-License-Identifier: GPL-2.0-only
#include <clocksource/arm_arch_timer.h>
#include <asm/arch_timer.h>

#include "probes/arch.h"
#include "probes/hit.h"

#define REASON_NOT_A_TRAP 0x80000000u

struct entry_record {
	u64 vcpu_pc;
	char tail[HIT_TAIL_SIZE];
} __packed;

struct exit_record {
	s32 ret;
	u32 esr_ec;
	u64 vcpu_pc;
	char tail[HIT_TAIL_SIZE];
} __packed;

static const char *isa_name(void)
{
	return "arm64";
}

static u32 reason_of(u64 ret, u64 esr_ec)
{
	return ret == ARM_EXCEPTION_TRAP ? esr_ec : REASON_NOT_A_TRAP | ret;
}

static const char *name_table(const struct kvm_event *event, struct print_table *table)
{
	if (event->role != ROLE_EXIT)
		return NULL;
	if (!strcmp(table->use.field, "ret"))
		return SCHEMA_TABLE_ARM64_EXIT;
	if (strcmp(table->use.field, "esr_ec"))
		return NULL;
	/* The kernel prints a trap class for every exit, though only a trap has one. */
	strscpy(table->use.when_field, "ret", sizeof(table->use.when_field));
	table->use.when_value = ARM_EXCEPTION_TRAP;
	return SCHEMA_TABLE_ARM64_TRAP;
}

static int add_tables(struct trace_enum_set *set, const struct trace_enum_map **reasons)
{
	const struct trace_enum_map *exits = trace_enum_set_find(set, SCHEMA_TABLE_ARM64_EXIT);
	const struct trace_enum_map *traps = trace_enum_set_find(set, SCHEMA_TABLE_ARM64_TRAP);
	struct trace_enum_map *both = trace_enum_set_new_map(set, "arm64_kvm_reason");
	int error = both ? 0 : -ENOMEM;
	unsigned int i;

	for (i = 0; !error && traps && i < traps->nr_rows; i++)
		error = trace_enum_map_add(both, traps->rows[i].id, traps->rows[i].symbol);
	for (i = 0; !error && exits && i < exits->nr_rows; i++)
		if (exits->rows[i].id != ARM_EXCEPTION_TRAP)
			error = trace_enum_map_add(both, reason_of(exits->rows[i].id, 0),
						   exits->rows[i].symbol);
	*reasons = both;
	return error;
}

static void on_entry(void *data, unsigned long vcpu_pc)
{
	struct entry_record record = { vcpu_pc };

	hit_finish_direct(record, ROLE_ENTRY, .vcpu = hit_vcpu(), .adds_vcpu_id = true);
}

static void on_exit(void *data, int ret, unsigned int esr_ec, unsigned long vcpu_pc)
{
	struct exit_record record = { ARM_EXCEPTION_CODE(ret),
				      ARM_EXCEPTION_IS_TRAP(ret) ? esr_ec : 0, vcpu_pc };

	hit_finish_direct(record, ROLE_EXIT, .vcpu = hit_vcpu(), .adds_vcpu_id = true,
			  .reason = reason_of(record.ret, esr_ec), .guest_rip = vcpu_pc);
}

static u64 read_counter(u64 *khz)
{
	*khz = arch_timer_get_cntfrq() / 1000;
	return arch_timer_read_counter();
}

static struct guest_clock guest_clock(struct kvm_vcpu *vcpu)
{
	return (struct guest_clock){ .offset = -compat_counter_offset(vcpu), .ratio = 1 };
}

const struct host_arch host_arch = {
	.name = "arm64",
	.isa = isa_name,
	.reason_fields = { "ret", "esr_ec" },
	.rip_field = "vcpu_pc",
	.reason = reason_of,
	.name_table = name_table,
	.add_tables = add_tables,
	.halts = { "WFx" },
	.direct[ROLE_ENTRY] = { on_entry, 1, { DIRECT_FIELD(entry_record, vcpu_pc) } },
	.direct[ROLE_EXIT] = { on_exit,
			       3,
			       { DIRECT_FIELD(exit_record, ret), DIRECT_FIELD(exit_record, esr_ec),
				 DIRECT_FIELD(exit_record, vcpu_pc) } },
	.read_counter = read_counter,
	.guest_clock = guest_clock,
};
