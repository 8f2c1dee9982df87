// SPDX-License-Identifier: GPL-2.0-only
#include "kvm/interrupts.h"

/* The delivery modes of an APIC. KVM uses the reserved one to wake a guest's spinlock waiter. */
static const char *const apic_modes[] = { NULL,	 NULL,	 "SMI",	 "spinlock kick",
					  "NMI", "INIT", "SIPI", NULL };
#define APIC_MODE(bits) (((bits) >> 8) & 7)
#define APIC_MODE_LOWEST 1
#define APIC_VECTOR(bits) ((uint32_t)(bits)&0xff)
#define IOAPIC_MASKED 0x10000

#define GIC_FIRST_SPI 32
#define ARM_LINE_TO_CPU 0

/* The ICR, an MSI's data and a redirection entry all have the mode and the vector in these bits. */
static uint32_t apic_number(uint64_t bits)
{
	return APIC_MODE(bits) <= APIC_MODE_LOWEST ? IRQ_VECTOR + APIC_VECTOR(bits)
						   : IRQ_APIC_MODE + (uint32_t)APIC_MODE(bits);
}

/* Despite its name, `apicid` is the vCPU's id. */
static struct irq_report decode_accept(const uint64_t *values)
{
	uint64_t bits = (values[1] & ~0xffULL) | APIC_VECTOR(values[2]);
	bool is_sent = APIC_MODE(bits) <= APIC_MODE_LOWEST || apic_modes[APIC_MODE(bits)];

	return (struct irq_report){ is_sent ? IRQ_RAISED : IRQ_IGNORED, apic_number(bits),
				    values[0], .is_level_triggered = values[3] };
}

static struct irq_report decode_posted(const uint64_t *values)
{
	return (struct irq_report){ .step = IRQ_POSTED,
				    .number = APIC_VECTOR(values[1]),
				    .vcpu_id = values[0] };
}

/* Neither an INTn instruction nor a second try is a new interrupt. Older kernels have `irq`. */
static struct irq_report decode_injection(const uint64_t *values)
{
	return (struct irq_report){ .step = values[2] || values[3] ? IRQ_IGNORED : IRQ_INJECTED,
				    .number = APIC_VECTOR(values[0] | values[1]) };
}

static struct irq_report decode_msi(const uint64_t *values)
{
	return (struct irq_report){ IRQ_ANNOUNCED, apic_number(values[0]), .source = SOURCE_MSI };
}

static struct irq_report decode_ipi(const uint64_t *values)
{
	return (struct irq_report){ IRQ_ANNOUNCED, apic_number(values[0]), .source = SOURCE_IPI };
}

static struct irq_report decode_page_ready(const uint64_t *values)
{
	return (struct irq_report){ IRQ_ANNOUNCED, IRQ_ANY_NUMBER, .source = SOURCE_PAGE_READY };
}

static struct irq_report decode_ioapic(const uint64_t *values)
{
	return (struct irq_report){ values[0] & IOAPIC_MASKED || values[2] ? IRQ_IGNORED
									   : IRQ_ROUTED,
				    apic_number(values[0]),
				    .source = SOURCE_GSI + (uint8_t)values[1] };
}

/* A shared interrupt has a vcpu_id of 0, whichever vCPU it is routed to. */
static struct irq_report decode_vgic(const uint64_t *values)
{
	bool is_shared = values[1] >= GIC_FIRST_SPI;

	return (struct irq_report){ values[2] ? IRQ_RAISED : IRQ_IGNORED,
				    IRQ_INTID + IRQ_OWN_NUMBER(values[1]),
				    is_shared ? IRQ_ANY_VCPU : values[0],
				    .source = is_shared ? SOURCE_SPI : SOURCE_UNKNOWN };
}

static struct irq_report decode_arm_timer(const uint64_t *values)
{
	return (struct irq_report){ values[2] ? IRQ_TIMER_HIGH : IRQ_TIMER_LOW,
				    IRQ_INTID + IRQ_OWN_NUMBER(values[1]), values[0],
				    .source = SOURCE_TIMER };
}

/* Lines of any other type go to the GIC, which has an event of its own. */
static struct irq_report decode_arm_line(const uint64_t *values)
{
	return (struct irq_report){
		.step = values[0] == ARM_LINE_TO_CPU && values[3] ? IRQ_RAISED : IRQ_IGNORED,
		.number = IRQ_CPU_LINE + !!values[2],
		.vcpu_id = values[1],
	};
}

const struct irq_event irq_events[] = {
	{ "kvm_apic_accept_irq", { "apicid", "dm", "vec", "tm" }, decode_accept },
	{ "kvm_apicv_accept_irq", { "apicid", "vec" }, decode_posted },
	{ "kvm_inj_virq", { "vector", "irq", "soft", "reinjected" }, decode_injection },
	{ "kvm_msi_set_irq", { "data" }, decode_msi },
	{ "kvm_apic_ipi", { "icr_low" }, decode_ipi },
	{ "kvm_async_pf_ready", {}, decode_page_ready },
	{ "kvm_ioapic_set_irq", { "e", "pin", "coalesced" }, decode_ioapic },
	{ "kvm_vgic_update_irq_pending", { "vcpu_id", "irq", "level" }, decode_vgic },
	{ "kvm_timer_update_irq", { "vcpu_id", "irq", "level" }, decode_arm_timer },
	{ "kvm_irq_line", { "type", "vcpu_idx", "irq_num", "level" }, decode_arm_line },
	{},
};

char *irq_name(uint32_t number)
{
	uint32_t own = IRQ_OWN_NUMBER(number);

	switch (IRQ_CLASS(number)) {
	case IRQ_VECTOR:
		return g_strdup_printf("vector %u", own);
	case IRQ_APIC_MODE:
		return g_strdup(apic_modes[own]);
	case IRQ_INTID:
		return g_strdup_printf("INTID %u", own);
	default:
		return g_strdup(own ? "FIQ line" : "IRQ line");
	}
}

char *irq_source_name(unsigned int source)
{
	static const char *const names[SOURCE_GSI] = {
		[SOURCE_TIMER] = "timer", [SOURCE_IPI] = "IPI", [SOURCE_PAGE_READY] = "page ready",
		[SOURCE_MSI] = "MSI",	  [SOURCE_SPI] = "SPI",
	};

	return source < SOURCE_GSI ? g_strdup(names[source])
				   : g_strdup_printf("GSI %u", source - SOURCE_GSI);
}

bool irq_causes_exit(const char *reason_name)
{
	static const char *const names[] = { "EXTERNAL_INTERRUPT", "PREEMPTION_TIMER", "interrupt",
					     NULL };

	return g_strv_contains(names, reason_name) || g_str_has_prefix(reason_name, "IRQ");
}

unsigned int irq_source_of_ide_port(uint64_t port)
{
	if ((port & ~7ULL) == 0x1f0)
		return SOURCE_GSI + 14;
	return (port & ~7ULL) == 0x170 ? SOURCE_GSI + 15 : SOURCE_UNKNOWN;
}
