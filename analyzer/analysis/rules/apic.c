// SPDX-License-Identifier: GPL-2.0-only
/*
 * KVM emulates the guest's local APIC in a slower way than it could. The timer's and the IPIs'
 * MSRs exit in a healthy guest too, and are another rule's.
 */
#include <inttypes.h>

#include "analysis/explain/device_sites.h"

#define X2APIC_TPR 0x808
#define X2APIC_EOI 0x80b
#define INHIBITS "x86_apicv_inhibits"
/* A remedy is given if its sites have at least this part of the claim. */
#define WORTH_A_FIX 5

static bool is_xapic(const struct site *site)
{
	return site_is_of(site, "LAPIC") || site_reason_among(site, NAMES("APIC_ACCESS"));
}

static bool is_eoi(const struct site *site)
{
	return site_is_msr(site, X2APIC_EOI, X2APIC_EOI) ||
	       site_is_msr(site, HV_MSR_EOI, HV_MSR_EOI) ||
	       (site_is_of(site, "LAPIC") && site_register_is(site, "APIC_EOI"));
}

static bool is_window_or_priority(const struct site *site)
{
	return site_is_msr(site, X2APIC_TPR, X2APIC_TPR) ||
	       site_is_msr(site, HV_MSR_TPR, HV_MSR_TPR) ||
	       site_reason_among(site, NAMES("vintr", "INTERRUPT_WINDOW", "PENDING_INTERRUPT",
					     "TPR_BELOW_THRESHOLD", "write_cr8"));
}

/* Only an APIC that the hardware accelerates makes these, and x2APIC would not spare them. */
static bool is_accelerated(const struct site *site)
{
	return site_reason_among(site, NAMES("APIC_WRITE", "EOI_INDUCED", "avic_incomplete_ipi",
					     "avic_unaccelerated_access"));
}

static bool takes(const struct subject *s, const struct site *site)
{
	return subject_is_x86(s) && !is_accelerated(site) &&
	       (is_xapic(site) || is_eoi(site) || is_window_or_priority(site));
}

static const char *lacks(const struct subject *s, void *state)
{
	for (unsigned int i = 0; i < s->sites->len && !subject_shows(s, IN_MSR); i++)
		if (site_reason_among(s->sites->pdata[i], NAMES("msr", "MSR_WRITE")))
			return NEEDS_OUR_RECORDING;
	return lacks_pc_accesses(s, state);
}

static bool is_worth_a_fix(const struct draft *draft, bool (*is)(const struct site *))
{
	uint64_t ns = 0;

	for (unsigned int i = 0; i < draft->sites->len; i++) {
		const struct site *site = draft->sites->pdata[i];

		ns += is(site) ? site->ns : 0;
	}
	return ns && ns >= draft->lost_ns / WORTH_A_FIX;
}

static bool goes_to_vmm(const struct site *site)
{
	return site->key.to_vmm && is_xapic(site);
}

/*
 * libvirt's formatdomain, "CPU model and topology"; Linux's admin-guide/kernel-parameters,
 * nox2apic; Microsoft's "BCDEdit /set", x2apicpolicy. Proxmox's CPUConfig.pm takes it away for
 * Solaris alone.
 */
static void advise_x2apic(struct draft *draft, enum guest_code code)
{
	static const char what[] = "Offer x2APIC, whose registers are MSRs and cost far less.";

	draft_fix(draft, WHERE_QEMU, what, PRICE_CPU_FLAG, "-cpu MODEL,x2apic=on");
	draft_fix(draft, WHERE_LIBVIRT, what, PRICE_CPU_FLAG,
		  "<cpu><feature policy='require' name='x2apic'/></cpu>");
	draft_fix(
		draft, WHERE_PROXMOX,
		"Proxmox offers x2APIC, which costs far less, unless the OS type is solaris or the VM's own arguments turn it off. Change whichever does.",
		PRICE_VM_RESTART, "qm config %s | grep -E '^(ostype|args):'", draft->subject->vmid);
	if (code != CODE_WINDOWS)
		draft_fix(draft, WHERE_GUEST,
			  "If this prints a line, take nox2apic off Linux's command line.",
			  "The guest must reboot.", "grep nox2apic /proc/cmdline");
	if (code != CODE_LINUX)
		draft_fix(draft, WHERE_GUEST, "Let Windows use x2APIC, as an administrator.",
			  "Windows must restart. Suspend BitLocker first.",
			  "bcdedit /set x2apicpolicy enable");
}

/*
 * QEMU's system/i386/kvm-pv and system/i386/hyperv; libvirt's formatdomain, "Hypervisor features".
 * Proxmox always offers kvm-pv-eoi, and hv-vapic with an OS type of Windows.
 */
static void advise_paravirtual_eoi(struct draft *draft, enum guest_code code)
{
	static const char for_linux[] = "Let Linux end most interrupts with no exit.";
	static const char for_windows[] = "Let Windows end most interrupts with no exit.";

	if (subject_uses_msr(draft->subject, HV_MSR_EOI, HV_MSR_TPR))
		return;
	if (code != CODE_WINDOWS) {
		draft_fix(draft, WHERE_QEMU, for_linux, PRICE_CPU_FLAG, "-cpu MODEL,kvm-pv-eoi=on");
		draft_fix(draft, WHERE_LIBVIRT, for_linux, PRICE_VM_RESTART,
			  "<features><apic eoi='on'/></features>");
	}
	if (code != CODE_LINUX) {
		draft_fix(draft, WHERE_QEMU, for_windows, PRICE_CPU_FLAG, "-cpu MODEL,hv-vapic");
		draft_fix(draft, WHERE_LIBVIRT, for_windows, PRICE_VM_RESTART,
			  "<features><hyperv><vapic state='on'/></hyperv></features>");
		draft_fix(
			draft, WHERE_PROXMOX,
			"For Windows, give the VM its OS type, which lets it end most interrupts with no exit: win7, win8, win10 or win11.",
			PRICE_OSTYPE, "qm set %s --ostype win10", draft->subject->vmid);
	}
}

static bool is_amd(const struct subject *s)
{
	if (s->model->names->isa)
		return !strcmp(s->model->names->isa, "svm");
	/* SVM's names are in lower case. */
	return g_ascii_islower(*((const struct site *)s->sites->pdata[0])->reason);
}

static const char *feature(const struct subject *s)
{
	return is_amd(s) ? "AVIC" : "APICv";
}

/* "Y" or "N", or NULL if the trace doesn't say. KVM resets it on a processor without the feature.
 */
static const char *module_setting(const struct subject *s)
{
	return host_parameter(s->host, is_amd(s) ? "kvm_amd.avic" : "kvm_intel.enable_apicv");
}

/* The parameters of Linux's arch/x86/kvm/svm and vmx; modprobe.d(5). */
static void advise_module(struct draft *draft)
{
	const struct subject *s = draft->subject;

	draft_fix(
		draft, WHERE_HOST,
		draft_printf(draft, "If %s, turn it on.",
			     module_setting(s) || s->settings->apicv_inhibits.known
				     ? draft_printf(draft, "the processor has %s", feature(s))
				     : draft_printf(draft, "%s is off and the processor has it",
						    feature(s))),
		is_amd(s)
			? "Every VM must stop while kvm_amd is reloaded. AVIC has errata before Zen 4, and only from there on does it serve x2APIC."
			: "Every VM must stop while kvm_intel is reloaded. It is on by default, so either the processor lacks it or someone turned it off.",
		"echo 'options %s' > /etc/modprobe.d/kvm-apic.conf",
		is_amd(s) ? "kvm_amd avic=1" : "kvm_intel enable_apicv=1");
}

/* QEMU's system/i386/hyperv; libvirt's formatdomain, "Hypervisor features"; qm.conf(5), args. */
static void advise_hv_avic(struct draft *draft)
{
	static const char what[] = "Have Windows do without AutoEOI.";
	static const char price[] =
		PRICE_CPU_FLAG " It can slow the guest on a host with neither APICv nor AVIC.";

	draft_fix(draft, WHERE_QEMU, what, price, "-cpu MODEL,hv-avic");
	draft_fix(draft, WHERE_LIBVIRT, what,
		  draft_printf(draft, "%s It needs libvirt 8.10.", price),
		  "<features><hyperv><avic state='on'/></hyperv></features>");
	draft_fix(
		draft, WHERE_PROXMOX, what,
		draft_printf(
			draft,
			"%s This replaces any 'args' that the VM has. For CPU, copy the value of -cpu from 'qm showcmd'.",
			price),
		"qm set %s --args '-cpu CPU,hv-avic'", draft->subject->vmid);
}

/* QEMU's "-device kvm-pit,help"; libvirt's formatdomain, "Time keeping"; qm.conf(5), args. */
static void advise_pit(struct draft *draft)
{
	static const char what[] = "Let the PIT drop the ticks that the guest missed.";
	static const char price[] =
		PRICE_VM_RESTART " An old guest that counts those ticks to keep time will drift.";

	draft_fix(draft, WHERE_QEMU, what, price, "-global kvm-pit.lost_tick_policy=discard");
	draft_fix(draft, WHERE_LIBVIRT, what, price,
		  "<clock><timer name='pit' tickpolicy='discard'/></clock>");
	draft_fix(draft, WHERE_PROXMOX, what,
		  draft_printf(draft, "%s This replaces any 'args' that the VM has.", price),
		  "qm set %s --args '-global kvm-pit.lost_tick_policy=discard'",
		  draft->subject->vmid);
}

/* Linux's enum kvm_apicv_inhibit, whose numbers change between versions. */
static const struct inhibit {
	const char *pattern, *meaning;
	void (*advise)(struct draft *draft);
} inhibits[] = {
	{ "DISABLE*", "the module has it off, or the processor lacks it", advise_module },
	{ "HYPERV", "the guest uses Hyper-V's AutoEOI", advise_hv_avic },
	{ "PIT_REINJ", "the PIT makes up for missed ticks", advise_pit },
	{ "NESTED", "the guest runs guests of its own" },
	{ "IRQWIN", "an interrupt of the PIC's was waiting" },
	{ "X2APIC", "the guest uses x2APIC" },
	{ "BLOCKIRQ", "the guest is being debugged" },
	{ "SEV", "the guest's memory is encrypted" },
	{ "*_ID_*", "the guest's APIC IDs don't suit it" },
	{ "APIC_BASE_MODIFIED", "the guest has moved its APIC" },
};

static void explain_inhibit(struct draft *draft, uint64_t bit)
{
	const struct subject *s = draft->subject;
	const char *name = names_lookup(s->model->names, INHIBITS, bit);
	const struct inhibit *known = NULL;

	/* It says that the APIC is the VMM's, which the exits show better. */
	if (!name || !strcmp(name, "ABSENT"))
		return;
	for (size_t i = 0; i < G_N_ELEMENTS(inhibits) && !known; i++)
		if (g_pattern_match_simple(inhibits[i].pattern, name))
			known = &inhibits[i];
	draft_evidence(draft, "%s is off for this VM: %s (%s).", feature(s),
		       known ? known->meaning : "KVM inhibits it", name);
	if (known && known->advise)
		known->advise(draft);
}

static void explain_acceleration(struct draft *draft)
{
	const struct subject *s = draft->subject;
	const struct optional_uint *bits = &s->settings->apicv_inhibits;
	const char *setting = module_setting(s);

	if (bits->known && names_table(s->model->names, INHIBITS)) {
		for (uint64_t bit = 1; bit; bit <<= 1)
			if (bits->value & bit)
				explain_inhibit(draft, bit);
		return;
	}
	if (bits->known && bits->value && (!setting || !strcmp(setting, "Y"))) {
		draft_evidence(draft,
			       "%s is off for this VM, for reasons that its kernel doesn't name "
			       "(apicv_inhibits is 0x%" PRIx64 ").",
			       feature(s), bits->value);
		return;
	}
	if (!g_strcmp0(setting, "Y") || (bits->known && !bits->value))
		return;
	if (setting)
		draft_evidence(draft, "%s is off on this host.", feature(s));
	advise_module(draft);
}

static void describe(struct draft *draft)
{
	bool xapic = is_worth_a_fix(draft, is_xapic);
	enum guest_code code = draft_code(draft);

	draft_cause(draft, xapic ? "the local APIC, which the guest uses through MMIO"
				 : "delivering interrupts without the processor's help");
	draft_list_sites(draft);
	if (is_worth_a_fix(draft, goes_to_vmm))
		draft_fix_irqchip(draft);
	if (xapic)
		advise_x2apic(draft, code);
	if (is_worth_a_fix(draft, is_eoi))
		advise_paravirtual_eoi(draft, code);
	explain_acceleration(draft);
	draft_device_command(draft);
}

const struct rule apic_rule = {
	.entry = {
		.id = "apic",
		.signature = "MMIO at 0xfee00000, and the exits that APICv or AVIC would spare: EOIs, interrupt windows and task priorities. It names what inhibits those two for this VM.",
		.remedy = "x2APIC and `kvm-pv-eoi`. By what inhibits APICv or AVIC: `avic=1`, `hv-avic`, or a PIT that drops missed ticks.",
		.tested = TESTED_PLANTED,
		.untested = "APICv and AVIC, which the emulated processor lacks",
	},
	.lacks = lacks,
	.takes = takes,
	.describe = describe,
};
