// SPDX-License-Identifier: GPL-2.0-only
/* The values that guests use most. They are spelled as in the module's tables, so rows add up. */
#include "kvm/values.h"

#include "kvm/devices.h"

#define X2APIC_FIRST 0x800
#define X2APIC_LAST 0x83f
#define X2APIC_SHIFT 4
/* Between these lie three arrays with a bit for each vector. */
#define X2APIC_ISR 0x810
#define X2APIC_ESR 0x828
#define X2APIC_VECTOR_WORDS 8

/* clang-format off */
static const struct label msrs[] = {
	{ 0x10, "MSR_IA32_TSC" }, { 0x17, "MSR_IA32_PLATFORM_ID" }, { 0x1b, "MSR_IA32_APICBASE" },
	{ 0x34, "MSR_SMI_COUNT" }, { 0x3a, "MSR_IA32_FEAT_CTL" }, { 0x3b, "MSR_IA32_TSC_ADJUST" },
	{ 0x48, "MSR_IA32_SPEC_CTRL" }, { 0x49, "MSR_IA32_PRED_CMD" }, { 0x8b, "MSR_IA32_UCODE_REV" },
	{ 0xc1, "MSR_IA32_PERFCTR0" }, { 0xc2, "MSR_IA32_PERFCTR1" }, { 0xce, "MSR_PLATFORM_INFO" },
	{ 0xe7, "MSR_IA32_MPERF" }, { 0xe8, "MSR_IA32_APERF" }, { 0xfe, "MSR_MTRRcap" },
	{ 0x10a, "MSR_IA32_ARCH_CAPABILITIES" }, { 0x10b, "MSR_IA32_FLUSH_CMD" },
	{ 0x122, "MSR_IA32_TSX_CTRL" }, { 0x140, "MSR_MISC_FEATURES_ENABLES" },
	{ 0x174, "MSR_IA32_SYSENTER_CS" }, { 0x175, "MSR_IA32_SYSENTER_ESP" },
	{ 0x176, "MSR_IA32_SYSENTER_EIP" }, { 0x179, "MSR_IA32_MCG_CAP" },
	{ 0x17a, "MSR_IA32_MCG_STATUS" }, { 0x186, "MSR_P6_EVNTSEL0" }, { 0x187, "MSR_P6_EVNTSEL1" },
	{ 0x198, "MSR_IA32_PERF_STATUS" }, { 0x199, "MSR_IA32_PERF_CTL" },
	{ 0x1a0, "MSR_IA32_MISC_ENABLE" }, { 0x1c4, "MSR_IA32_XFD" }, { 0x1d9, "MSR_IA32_DEBUGCTLMSR" },
	{ 0x277, "MSR_IA32_CR_PAT" }, { 0x2ff, "MSR_MTRRdefType" },
	{ 0x309, "MSR_CORE_PERF_FIXED_CTR0" }, { 0x30a, "MSR_CORE_PERF_FIXED_CTR1" },
	{ 0x30b, "MSR_CORE_PERF_FIXED_CTR2" }, { 0x345, "MSR_IA32_PERF_CAPABILITIES" },
	{ 0x38d, "MSR_CORE_PERF_FIXED_CTR_CTRL" }, { 0x38e, "MSR_CORE_PERF_GLOBAL_STATUS" },
	{ 0x38f, "MSR_CORE_PERF_GLOBAL_CTRL" }, { 0x390, "MSR_CORE_PERF_GLOBAL_OVF_CTRL" },
	{ 0x6e0, "MSR_IA32_TSC_DEADLINE" }, { 0xda0, "MSR_IA32_XSS" },
	{ 0x40000000, "HV_X64_MSR_GUEST_OS_ID" }, { 0x40000001, "HV_X64_MSR_HYPERCALL" },
	{ 0x40000002, "HV_X64_MSR_VP_INDEX" }, { 0x40000010, "HV_X64_MSR_VP_RUNTIME" },
	{ 0x40000020, "HV_X64_MSR_TIME_REF_COUNT" }, { 0x40000021, "HV_X64_MSR_REFERENCE_TSC" },
	{ 0x40000070, "HV_X64_MSR_EOI" }, { 0x40000071, "HV_X64_MSR_ICR" },
	{ 0x40000072, "HV_X64_MSR_TPR" }, { 0x40000073, "HV_X64_MSR_VP_ASSIST_PAGE" },
	{ 0x40000084, "HV_X64_MSR_EOM" }, { 0x400000b0, "HV_X64_MSR_STIMER0_CONFIG" },
	{ 0x400000b1, "HV_X64_MSR_STIMER0_COUNT" },
	{ 0x4b564d00, "MSR_KVM_WALL_CLOCK_NEW" }, { 0x4b564d01, "MSR_KVM_SYSTEM_TIME_NEW" },
	{ 0x4b564d02, "MSR_KVM_ASYNC_PF_EN" }, { 0x4b564d03, "MSR_KVM_STEAL_TIME" },
	{ 0x4b564d04, "MSR_KVM_PV_EOI_EN" }, { 0x4b564d05, "MSR_KVM_POLL_CONTROL" },
	{ 0x4b564d06, "MSR_KVM_ASYNC_PF_INT" }, { 0x4b564d07, "MSR_KVM_ASYNC_PF_ACK" },
	{ 0xc0000080, "MSR_EFER" }, { 0xc0000081, "MSR_STAR" }, { 0xc0000082, "MSR_LSTAR" },
	{ 0xc0000083, "MSR_CSTAR" }, { 0xc0000084, "MSR_SYSCALL_MASK" }, { 0xc0000100, "MSR_FS_BASE" },
	{ 0xc0000101, "MSR_GS_BASE" }, { 0xc0000102, "MSR_KERNEL_GS_BASE" },
	{ 0xc0000103, "MSR_TSC_AUX" }, { 0xc0010015, "MSR_K7_HWCR" }, { 0xc0010117, "MSR_VM_HSAVE_PA" },
	{ 0xc001011f, "MSR_AMD64_VIRT_SPEC_CTRL" }, { 0xc0010200, "MSR_F15H_PERF_CTL" },
	{ 0xc0010201, "MSR_F15H_PERF_CTR" }, { 0xc0011029, "MSR_AMD64_DE_CFG" },
	{},
};

static const struct label leaves[] = {
	{ 0x0, "VENDOR" }, { 0x1, "FEATURES" }, { 0x2, "CACHE_DESCRIPTORS" }, { 0x4, "CACHE_PARAMETERS" },
	{ 0x5, "MWAIT" }, { 0x6, "THERMAL_AND_POWER" }, { 0x7, "STRUCTURED_FEATURES" },
	{ 0xa, "PERFORMANCE_MONITORING" }, { 0xb, "TOPOLOGY" }, { 0xd, "XSAVE" },
	{ 0x14, "PROCESSOR_TRACE" }, { 0x15, "TSC_FREQUENCY" }, { 0x16, "CPU_FREQUENCY" },
	{ 0x19, "KEY_LOCKER" }, { 0x1f, "TOPOLOGY_V2" },
	{ 0x40000000, "HYPERVISOR_SIGNATURE" }, { 0x40000001, "HYPERVISOR_FEATURES" },
	{ 0x40000010, "HYPERVISOR_FREQUENCIES" }, { 0x40000100, "SECOND_HYPERVISOR_SIGNATURE" },
	{ 0x80000000, "EXTENDED_MAX_LEAF" }, { 0x80000001, "EXTENDED_FEATURES" },
	{ 0x80000002, "BRAND_STRING_1" }, { 0x80000003, "BRAND_STRING_2" },
	{ 0x80000004, "BRAND_STRING_3" }, { 0x80000005, "L1_CACHE" }, { 0x80000006, "L2_L3_CACHE" },
	{ 0x80000007, "POWER_MANAGEMENT" }, { 0x80000008, "ADDRESS_SIZES" }, { 0x8000000a, "SVM" },
	{ 0x8000001d, "AMD_CACHE_TOPOLOGY" }, { 0x8000001e, "AMD_TOPOLOGY" },
	{},
};

static const struct label kvm_calls[] = {
	{ 1, "KVM_HC_VAPIC_POLL_IRQ" }, { 5, "KVM_HC_KICK_CPU" }, { 9, "KVM_HC_CLOCK_PAIRING" },
	{ 10, "KVM_HC_SEND_IPI" }, { 11, "KVM_HC_SCHED_YIELD" }, { 12, "KVM_HC_MAP_GPA_RANGE" },
	{},
};

static const struct label hyper_v_calls[] = {
	{ 0x02, "HVCALL_FLUSH_VIRTUAL_ADDRESS_SPACE" }, { 0x03, "HVCALL_FLUSH_VIRTUAL_ADDRESS_LIST" },
	{ 0x08, "HVCALL_NOTIFY_LONG_SPIN_WAIT" }, { 0x0b, "HVCALL_SEND_IPI" },
	{ 0x13, "HVCALL_FLUSH_VIRTUAL_ADDRESS_SPACE_EX" },
	{ 0x14, "HVCALL_FLUSH_VIRTUAL_ADDRESS_LIST_EX" }, { 0x15, "HVCALL_SEND_IPI_EX" },
	{ 0x5c, "HVCALL_POST_MESSAGE" }, { 0x5d, "HVCALL_SIGNAL_EVENT" },
	{},
};

static const struct label arm64_calls[] = {
	{ 0x80000000, "ARM_SMCCC_VERSION_FUNC_ID" }, { 0x80000001, "ARM_SMCCC_ARCH_FEATURES_FUNC_ID" },
	{ 0x80008000, "ARM_SMCCC_ARCH_WORKAROUND_1" }, { 0x80007fff, "ARM_SMCCC_ARCH_WORKAROUND_2" },
	{ 0x80003fff, "ARM_SMCCC_ARCH_WORKAROUND_3" }, { 0x84000000, "PSCI_0_2_FN_PSCI_VERSION" },
	{ 0x84000001, "PSCI_0_2_FN_CPU_SUSPEND" }, { 0xc4000001, "PSCI_0_2_FN64_CPU_SUSPEND" },
	{ 0x84000002, "PSCI_0_2_FN_CPU_OFF" }, { 0x84000003, "PSCI_0_2_FN_CPU_ON" },
	{ 0xc4000003, "PSCI_0_2_FN64_CPU_ON" }, { 0x84000004, "PSCI_0_2_FN_AFFINITY_INFO" },
	{ 0xc4000004, "PSCI_0_2_FN64_AFFINITY_INFO" }, { 0x84000008, "PSCI_0_2_FN_SYSTEM_OFF" },
	{ 0x84000009, "PSCI_0_2_FN_SYSTEM_RESET" }, { 0x8400000a, "PSCI_1_0_FN_PSCI_FEATURES" },
	{ 0x84000053, "ARM_SMCCC_TRNG_RND32" }, { 0xc4000053, "ARM_SMCCC_TRNG_RND64" },
	{ 0x86000001, "ARM_SMCCC_VENDOR_HYP_KVM_PTP_FUNC_ID" },
	{ 0xc5000021, "ARM_SMCCC_HV_PV_TIME_ST" },
	{},
};
/* clang-format on */

static const struct builtin {
	const char *event, *field;
	const struct label *labels;
} builtins[] = {
	{ "kvm_x86_msr", "ecx", msrs },
	{ "kvm_x86_cpuid", "function", leaves },
	{ "kvm_x86_hypercall", "nr", kvm_calls },
	{ "kvm_x86_hv_hypercall", "code", hyper_v_calls },
	{ "kvm_arm64_hvc_arm64", "r0", arm64_calls },
	{},
};

static char *x2apic_name(uint64_t msr)
{
	const char *name = apic_register_name((msr - X2APIC_FIRST) << X2APIC_SHIFT);

	if (msr >= X2APIC_ISR && msr < X2APIC_ESR)
		return g_strdup_printf("X2%s%u", name, (unsigned int)msr % X2APIC_VECTOR_WORDS);
	return name ? g_strconcat("X2", name, NULL) : NULL;
}

char *value_builtin_name(const char *event, const char *field, uint64_t value)
{
	const struct builtin *b = builtins;

	while (b->event && (strcmp(b->field, field) != 0 || strcmp(b->event, event) != 0))
		b++;
	if (b->labels == msrs && value >= X2APIC_FIRST && value <= X2APIC_LAST)
		return x2apic_name(value);
	for (const struct label *label = b->labels; label && label->name; label++)
		if (label->value == value)
			return g_strdup(label->name);
	return NULL;
}

char *value_name(const struct names *names, const char *event, const char *field, uint64_t value)
{
	const char *name = names_of_value(names, event, field, value);

	return name ? g_strdup(name) : value_builtin_name(event, field, value);
}
