// SPDX-License-Identifier: GPL-2.0-only
#include <linux/static_call_types.h>
#include <asm/tsc.h>

#include "probes/arch.h"
#include "probes/event_tables.h"
#include "probes/hit.h"
#include "probes/loaded.h"

/* Values of kvm_exit's `isa`, which user space has relied on since Linux 2.6.38. */
#define ISA_VMX 1
#define ISA_SVM 2

struct entry_record {
	u32 vcpu_id;
	u64 rip;
	u8 immediate_exit;
	char tail[HIT_TAIL_SIZE];
} __packed;

struct exit_record {
	u32 exit_reason;
	u64 guest_rip;
	u32 isa;
	u64 info1;
	u64 info2;
	u32 intr_info;
	u32 error_code;
	u32 vcpu_id;
	char tail[HIT_TAIL_SIZE];
} __packed;

/* KVM's static calls into the vendor's module. Found by name, they need no structure's layout. */
static struct static_call_key *cache_reg_key, *get_exit_info_key;
#define vendor_call(name) ((typeof(((struct kvm_x86_ops *)0)->name))READ_ONCE(name##_key->func))

static bool is_svm(void)
{
	return boot_cpu_has(X86_FEATURE_SVM);
}

static const char *isa_name(void)
{
	return is_svm() ? "svm" : "vmx";
}

static u32 reason_of(u64 exit_reason, u64 isa)
{
	return isa == ISA_VMX ? exit_reason & 0xffff : exit_reason;
}

static const char *name_table(const struct kvm_event *event, struct print_table *table)
{
	if (strcmp(table->use.when_field, "isa") || table->use.when_value != ISA_VMX)
		return NULL;
	if (!table->otherwise)
		return table->use.is_flags ? SCHEMA_TABLE_VMX "_flags" : SCHEMA_TABLE_VMX;
	table->otherwise = false;
	table->use.when_value = ISA_SVM;
	return table->use.is_flags ? NULL : SCHEMA_TABLE_SVM;
}

static int add_role_part(struct trace_enum_set *set, const char *part, u32 bits)
{
	struct trace_enum_use use = { .field = "role",
				      .shift = __ffs(bits),
				      .is_from_headers = true };
	const struct kvm_event *event;
	int error = 0;

	use.mask = bits >> use.shift;
	strscpy(use.part, part, sizeof(use.part));
	for_each_kvm_event(event) {
		use.event = event->type->name;
		if (!error && str_has_prefix(use.event, "kvm_mmu_") &&
		    event_type_field(event->type, use.field))
			error = trace_enum_set_add_use(set, &use);
	}
	return error;
}

/* The compiler knows where a bit field is: counting down from 0 sets all its bits. */
#define ADD_ROLE_PART(part)                                            \
	do {                                                           \
		union kvm_mmu_page_role role = { .word = 0 };          \
		role.part--;                                           \
		error = error ?: add_role_part(set, #part, role.word); \
	} while (0)

static int add_tables(struct trace_enum_set *set, const struct trace_enum_map **reasons)
{
	int error = 0;

	*reasons = trace_enum_set_find(set, is_svm() ? SCHEMA_TABLE_SVM : SCHEMA_TABLE_VMX);
	ADD_ROLE_PART(level);
	ADD_ROLE_PART(has_4_byte_gpte);
	ADD_ROLE_PART(quadrant);
	ADD_ROLE_PART(direct);
	ADD_ROLE_PART(access);
	ADD_ROLE_PART(invalid);
	ADD_ROLE_PART(efer_nx);
	ADD_ROLE_PART(cr0_wp);
	ADD_ROLE_PART(smap_andnot_wp);
	compat_smep_role_part(ADD_ROLE_PART);
	ADD_ROLE_PART(ad_disabled);
	ADD_ROLE_PART(guest_mode);
	ADD_ROLE_PART(passthrough);
	ADD_ROLE_PART(smm);
	return error;
}

static __always_inline u64 read_rip(struct kvm_vcpu *vcpu)
{
	if (unlikely(vcpu->arch.guest_state_protected))
		return 0;
	/* SVM always has it, and kills the VM if asked: a wrong bit must not cost that. */
	if (!test_bit(COMPAT_REG_RIP, (unsigned long *)&vcpu->arch.regs_avail) && !is_svm())
		vendor_call(cache_reg)(vcpu, COMPAT_REG_RIP);
	return compat_cached_rip(vcpu);
}

static noinline void record_entry(struct kvm_vcpu *vcpu, bool immediate_exit)
{
	struct entry_record record __uninitialized;

	record.vcpu_id = vcpu->vcpu_id;
	record.rip = read_rip(vcpu);
	record.immediate_exit = immediate_exit;
	hit_finish_direct(record, ROLE_ENTRY, .vcpu = vcpu);
}

static __always_inline void read_exit(struct kvm_vcpu *vcpu, u32 isa, struct exit_record *record)
{
	u32 exit_reason __uninitialized, intr_info __uninitialized, error_code __uninitialized;
	u64 info1 __uninitialized, info2 __uninitialized;

	vendor_call(get_exit_info)(vcpu, &exit_reason, &info1, &info2, &intr_info, &error_code);
	record->guest_rip = read_rip(vcpu);
	record->exit_reason = exit_reason;
	record->isa = isa;
	record->info1 = info1;
	record->info2 = info2;
	record->intr_info = intr_info;
	record->error_code = error_code;
	record->vcpu_id = vcpu->vcpu_id;
}

static noinline void record_exit(struct kvm_vcpu *vcpu, u32 isa)
{
	struct exit_record record __uninitialized;

	read_exit(vcpu, isa, &record);
	hit_finish_direct(record, ROLE_EXIT, .vcpu = vcpu,
			  .reason = reason_of(record.exit_reason, isa),
			  .guest_rip = record.guest_rip);
}

static noinline void begin_span(struct kvm_vcpu *vcpu, u32 isa)
{
	struct exit_record record __uninitialized;

	read_exit(vcpu, isa, &record);
	span_begin(vcpu, reason_of(record.exit_reason, isa), record.guest_rip);
}

/*
 * An argument's type can't be checked, so neither probe follows the pointer that it is given. They
 * only choose, so that spans alone don't pay for the stack frame of a record.
 */
static void on_entry(void *data, void *untrusted, bool immediate_exit)
{
	struct kvm_vcpu *vcpu;

	if (!hit_find_vcpu(&vcpu))
		return;
	if (hit_is_recorded(data))
		record_entry(vcpu, immediate_exit);
	else
		span_end(vcpu);
}

static void on_exit(void *data, void *untrusted, u32 isa)
{
	struct kvm_vcpu *vcpu;

	if (!hit_find_vcpu(&vcpu))
		return;
	if (hit_is_recorded(data))
		record_exit(vcpu, isa);
	else
		begin_span(vcpu, isa);
}

static bool direct_prepare(void)
{
	cache_reg_key = loaded_kvm_symbol("__SCK__kvm_x86_cache_reg");
	get_exit_info_key = loaded_kvm_symbol("__SCK__kvm_x86_get_exit_info");
	return cache_reg_key && get_exit_info_key;
}

static u64 read_counter(u64 *khz)
{
	*khz = check_tsc_unstable() ? 0 : tsc_khz;
	return rdtsc_ordered();
}

static struct guest_clock guest_clock(struct kvm_vcpu *vcpu)
{
	u64 offset = READ_ONCE(vcpu->arch.l1_tsc_offset);
	u64 ratio = READ_ONCE(vcpu->arch.l1_tsc_scaling_ratio);

	/* The fraction's width is the hardware's. Without scaling KVM may leave the ratio at 1. */
	if (ratio <= 1)
		return (struct guest_clock){ offset, 1, 0 };
	return (struct guest_clock){ offset, ratio, is_svm() ? 32 : 48 };
}

const struct host_arch host_arch = {
	.name = "x86",
	.isa = isa_name,
	.reason_fields = { "exit_reason", "isa" },
	.rip_field = "guest_rip",
	.reason = reason_of,
	.name_table = name_table,
	.add_tables = add_tables,
	.halts = { "HLT", "hlt", "idle-halt" },
	.direct[ROLE_ENTRY] = { on_entry,
				2,
				{ DIRECT_FIELD(entry_record, vcpu_id),
				  DIRECT_FIELD(entry_record, rip),
				  DIRECT_FIELD(entry_record, immediate_exit) } },
	.direct[ROLE_EXIT] = { on_exit,
			       2,
			       { DIRECT_FIELD(exit_record, exit_reason),
				 DIRECT_FIELD(exit_record, guest_rip),
				 DIRECT_FIELD(exit_record, isa), DIRECT_FIELD(exit_record, info1),
				 DIRECT_FIELD(exit_record, info2),
				 DIRECT_FIELD(exit_record, intr_info),
				 DIRECT_FIELD(exit_record, error_code),
				 DIRECT_FIELD(exit_record, vcpu_id) } },
	.direct_prepare = direct_prepare,
	.read_counter = read_counter,
	.guest_clock = guest_clock,
};
