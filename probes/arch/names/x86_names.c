// SPDX-License-Identifier: GPL-2.0-only
#include <asm/apicdef.h>

#include "compat/kvm.h"
#include "probes/arch/names.h"
#include "probes/arch/x86.h"
#include "probes/kernel/symbols.h"

#include "header_names.inc"

#define APIC_REGISTER_STRIDE 16
#define APIC_VECTOR_WORDS 8

/* The kernel has no names for most leaves. These follow Intel's, AMD's and Microsoft's manuals. */
static const struct lkvm_enum_row lkvm_names_cpuid_leaves[] = {
	{ 0x00, "VENDOR" },
	{ 0x01, "FEATURES" },
	{ 0x02, "CACHE_DESCRIPTORS" },
	{ 0x03, "SERIAL_NUMBER" },
	{ 0x04, "CACHE_PARAMETERS" },
	{ 0x05, "MWAIT" },
	{ 0x06, "THERMAL_AND_POWER" },
	{ 0x07, "STRUCTURED_FEATURES" },
	{ 0x09, "DIRECT_CACHE_ACCESS" },
	{ 0x0a, "PERFORMANCE_MONITORING" },
	{ 0x0b, "TOPOLOGY" },
	{ 0x0d, "XSAVE" },
	{ 0x0f, "RESOURCE_MONITORING" },
	{ 0x10, "RESOURCE_ALLOCATION" },
	{ 0x12, "SGX" },
	{ 0x14, "PROCESSOR_TRACE" },
	{ 0x15, "TSC_FREQUENCY" },
	{ 0x16, "CPU_FREQUENCY" },
	{ 0x17, "SOC_VENDOR" },
	{ 0x18, "TLB_PARAMETERS" },
	{ 0x19, "KEY_LOCKER" },
	{ 0x1a, "CORE_TYPE" },
	{ 0x1b, "PCONFIG" },
	{ 0x1c, "LAST_BRANCH_RECORDS" },
	{ 0x1d, "AMX_TILES" },
	{ 0x1e, "AMX_TMUL" },
	{ 0x1f, "TOPOLOGY_V2" },
	{ 0x20, "HISTORY_RESET" },
	{ 0x21, "TDX" },
	{ 0x23, "PERFORMANCE_MONITORING_EXTENDED" },
	{ 0x24, "AVX10" },
	/* The first two are KVM's or Hyper-V's. With Hyper-V's on, KVM's move up by 0x100. */
	{ 0x40000000, "HYPERVISOR_SIGNATURE" },
	{ 0x40000001, "HYPERVISOR_FEATURES" },
	{ 0x40000002, "HYPERV_VERSION" },
	{ 0x40000003, "HYPERV_FEATURES" },
	{ 0x40000004, "HYPERV_RECOMMENDATIONS" },
	{ 0x40000005, "HYPERV_LIMITS" },
	{ 0x40000006, "HYPERV_HARDWARE_FEATURES" },
	{ 0x4000000a, "HYPERV_NESTED_FEATURES" },
	{ 0x40000010, "HYPERVISOR_FREQUENCIES" },
	{ 0x40000100, "SECOND_HYPERVISOR_SIGNATURE" },
	{ 0x40000101, "SECOND_HYPERVISOR_FEATURES" },
	{ 0x80000000, "EXTENDED_MAX_LEAF" },
	{ 0x80000001, "EXTENDED_FEATURES" },
	{ 0x80000002, "BRAND_STRING_1" },
	{ 0x80000003, "BRAND_STRING_2" },
	{ 0x80000004, "BRAND_STRING_3" },
	{ 0x80000005, "L1_CACHE" },
	{ 0x80000006, "L2_L3_CACHE" },
	{ 0x80000007, "POWER_MANAGEMENT" },
	{ 0x80000008, "ADDRESS_SIZES" },
	{ 0x8000000a, "SVM" },
	{ 0x80000019, "TLB_1G" },
	{ 0x8000001a, "PERFORMANCE_HINTS" },
	{ 0x8000001b, "INSTRUCTION_SAMPLING" },
	{ 0x8000001d, "AMD_CACHE_TOPOLOGY" },
	{ 0x8000001e, "AMD_TOPOLOGY" },
	{ 0x8000001f, "MEMORY_ENCRYPTION" },
	{ 0x80000020, "AMD_QOS" },
	{ 0x80000021, "EXTENDED_FEATURES_2" },
	{ 0x80000022, "AMD_PERFORMANCE_MONITORING" },
	{ 0x80000026, "AMD_TOPOLOGY_V2" },
};

/* A page fault's error code, which SVM extends for nested paging. */
static const struct lkvm_enum_row lkvm_names_page_fault_flags[] = {
	{ BIT(0), "PRESENT" },	    { BIT(1), "WRITE" },       { BIT(2), "USER" },
	{ BIT(3), "RSVD" },	    { BIT(4), "FETCH" },       { BIT(5), "PK" },
	{ BIT(6), "SHADOW_STACK" }, { BIT(15), "SGX" },	       { BIT(31), "GUEST_RMP" },
	{ BIT(32), "GUEST_FINAL" }, { BIT(33), "GUEST_PAGE" }, { BIT(34), "GUEST_ENC" },
};

/* The exit qualification of an EPT violation: the access, and then what the page allowed. */
static const struct lkvm_enum_row lkvm_names_ept_flags[] = {
	{ BIT(0), "READ" },
	{ BIT(1), "WRITE" },
	{ BIT(2), "FETCH" },
	{ BIT(3), "READABLE" },
	{ BIT(4), "WRITABLE" },
	{ BIT(5), "EXECUTABLE" },
	{ BIT(6), "USER_EXECUTABLE" },
	{ BIT(7), "GVA_VALID" },
	{ BIT(8), "GVA_TRANSLATED" },
	{ BIT(12), "NMI_UNBLOCKED" },
};

static const struct lkvm_enum_row lkvm_names_disabled_exits[] = {
	LKVM_ROW(KVM_X86_DISABLE_EXITS_MWAIT),
	LKVM_ROW(KVM_X86_DISABLE_EXITS_HLT),
	LKVM_ROW(KVM_X86_DISABLE_EXITS_PAUSE),
	LKVM_ROW(KVM_X86_DISABLE_EXITS_CSTATE),
};

static const bool *lkvm_names_tdp_enabled;
static const struct kvm_x86_ops *lkvm_names_vendor;

void lkvm_names_prepare(void)
{
	WRITE_ONCE(lkvm_names_tdp_enabled,
		   lkvm_symbol_address(LKVM_COMPAT_KVM_MODULE, "tdp_enabled"));
	WRITE_ONCE(lkvm_names_vendor, lkvm_symbol_address(LKVM_COMPAT_KVM_MODULE, "kvm_x86_ops"));
}

/*
 * Whether kvm_intel is known to have this setting. That module can come later than the catalog, and
 * be reloaded, so each statedump asks. Until it has given KVM its calls, the setting means nothing.
 */
static bool lkvm_names_ept_is(bool wanted)
{
	const struct kvm_x86_ops *vendor = READ_ONCE(lkvm_names_vendor);
	const bool *is_on = READ_ONCE(lkvm_names_tdp_enabled);

	return vendor && is_on && READ_ONCE(vendor->vcpu_create) && READ_ONCE(*is_on) == wanted;
}

static bool lkvm_names_faults_are_ept(bool may_read_kvm)
{
	return !lkvm_x86_is_svm() && may_read_kvm && lkvm_names_ept_is(true);
}

static bool lkvm_names_faults_are_plain(bool may_read_kvm)
{
	return lkvm_x86_is_svm() || (may_read_kvm && lkvm_names_ept_is(false));
}

/* Each APIC register is also an MSR. Three are arrays, of which KVM names only the first word. */
static int lkvm_names_add_x2apic(struct lkvm_enum_map *msrs, const struct lkvm_enum_map *apic)
{
	char symbol[LKVM_ENUM_SYMBOL_SIZE];
	unsigned int i, word;
	int error = 0;

	for (i = 0; apic && i < apic->nr_rows; i++) {
		u64 offset = apic->rows[i].id;
		bool is_array = offset == APIC_ISR || offset == APIC_TMR || offset == APIC_IRR;

		for (word = 0; !error && word < (is_array ? APIC_VECTOR_WORDS : 1); word++) {
			snprintf(symbol, sizeof(symbol), is_array ? "X2%s%u" : "X2%s",
				 apic->rows[i].symbol, word);
			error = lkvm_enum_map_add(
				msrs, APIC_BASE_MSR + offset / APIC_REGISTER_STRIDE + word, symbol);
		}
	}
	return error;
}

static int lkvm_names_add_msrs(const struct lkvm_arch_binder *binder)
{
	struct lkvm_enum_map *map = lkvm_enum_set_new_map(binder->set, "x86_msr");
	struct lkvm_enum_use use = { .field = "ecx", .map = map };

	if (!map)
		return -ENOMEM;
	return lkvm_enum_map_add_rows(map, LKVM_ROWS(lkvm_header_architectural_msrs))
		?: lkvm_enum_map_add_rows(map, LKVM_ROWS(lkvm_header_other_msrs))
		?: lkvm_names_add_x2apic(map, lkvm_enum_set_find(binder->set, "kvm_apic_reg"))
		?: binder->bind(binder, "kvm_x86_msr", &use);
}

/* The headers number the reasons, and KVM keeps a bit for each. */
static int lkvm_names_add_inhibits(const struct lkvm_arch_binder *binder)
{
	static const char event[] = "kvm_x86_apicv_inhibit_changed";
	struct lkvm_enum_map *map = lkvm_enum_set_new_map(binder->set, "x86_apicv_inhibits");
	struct lkvm_enum_use use = { .map = map, .is_flags = true, .is_from_headers = true };
	int error = map ? 0 : -ENOMEM;
	unsigned int i;

	for (i = 0; !error && i < ARRAY_SIZE(lkvm_header_apicv_inhibits); i++)
		error = lkvm_enum_map_add(map, BIT_ULL(lkvm_header_apicv_inhibits[i].id),
					  lkvm_header_apicv_inhibits[i].symbol +
						  strlen("APICV_INHIBIT_REASON_"));
	strscpy(use.field, "inhibits", sizeof(use.field));
	error = error ?: binder->bind(binder, event, &use);
	strscpy(use.field, "apicv_inhibits", sizeof(use.field));
	return error ?: binder->bind(binder, SCHEMA_EVENT_VM, &use);
}

static const struct lkvm_fixed_table lkvm_names_tables[] = {
	{ "x86_hypercall",
	  LKVM_ROWS(lkvm_header_hypercalls),
	  "kvm_x86_hypercall",
	  { .field = "nr" } },
	{ "x86_hyperv_call",
	  LKVM_ROWS(lkvm_header_hyperv_calls),
	  "kvm_x86_hv_hypercall",
	  { .field = "code" } },
	{ "x86_cpuid_leaf",
	  LKVM_ROWS(lkvm_names_cpuid_leaves),
	  "kvm_x86_cpuid",
	  { .field = "function" } },
	{ "x86_page_fault",
	  LKVM_ROWS(lkvm_names_page_fault_flags),
	  "kvm_x86_page_fault",
	  { .field = "error_code", .is_flags = true, .applies = lkvm_names_faults_are_plain } },
	{ "x86_ept_violation",
	  LKVM_ROWS(lkvm_names_ept_flags),
	  "kvm_x86_page_fault",
	  { .field = "error_code", .is_flags = true, .applies = lkvm_names_faults_are_ept } },
	{ "x86_disabled_exits",
	  LKVM_ROWS(lkvm_names_disabled_exits),
	  SCHEMA_EVENT_VM,
	  { .field = "disabled_exits", .is_flags = true } },
};

int lkvm_names_add(const struct lkvm_arch_binder *binder)
{
	return lkvm_names_add_msrs(binder)
		?: (sizeof(lkvm_header_apicv_inhibits) ? lkvm_names_add_inhibits(binder) : 0)
		?: binder->add_fixed(binder, LKVM_ROWS(lkvm_names_tables));
}
