/* SPDX-License-Identifier: GPL-2.0-only */
/* What each architecture's events say of interrupts, in common terms. */
#ifndef LTTNG_KVM_KVM_INTERRUPTS_H
#define LTTNG_KVM_KVM_INTERRUPTS_H

#include "trace/event.h"

/* An interrupt's number is one of these, plus its own number of up to 16 bits. */
enum {
	IRQ_VECTOR = 0x00000, /* x86 */
	IRQ_APIC_MODE = 0x10000, /* x86: one with no vector, such as an NMI, by its delivery mode */
	IRQ_INTID = 0x20000, /* arm64 */
	IRQ_CPU_LINE = 0x30000, /* arm64: the IRQ or FIQ line, where the VMM emulates the GIC */
};

#define IRQ_CLASS(number) ((number) & ~0xffffU)
#define IRQ_OWN_NUMBER(number) ((number)&0xffffU)

enum irq_source {
	SOURCE_UNKNOWN,
	SOURCE_TIMER,
	SOURCE_IPI,
	SOURCE_PAGE_READY, /* the end of an asynchronous page fault */
	/* Those from here on are devices. */
	SOURCE_MSI,
	SOURCE_SPI,
	SOURCE_GSI, /* plus the I/O APIC's pin */
};

enum irq_step {
	IRQ_IGNORED,
	IRQ_ANNOUNCED, /* the source of those that this thread raises next */
	IRQ_RAISED,
	IRQ_POSTED, /* the processor is to deliver the one just raised, with no injection */
	IRQ_ROUTED, /* the source of those that this thread has just raised */
	IRQ_INJECTED, /* the vCPU takes it at its next entry */
	IRQ_TIMER_HIGH, /* the level of a timer's line, which need not have changed */
	IRQ_TIMER_LOW,
};

#define IRQ_ANY_NUMBER UINT32_MAX
#define IRQ_ANY_VCPU UINT32_MAX

struct irq_report {
	enum irq_step step;
	uint32_t number;
	uint32_t vcpu_id;
	unsigned int source; /* enum irq_source */
	bool is_level_triggered;
};

#define IRQ_EVENT_FIELDS 4

struct irq_event {
	const char *name; /* the kernel's */
	const char *fields[IRQ_EVENT_FIELDS]; /* integers; one that the trace lacks reads as 0 */
	struct irq_report (*decode)(const uint64_t *values);
};

/* Ends with {}. */
extern const struct irq_event irq_events[];

/* These return new text: "vector 40"; and "GSI 4", or NULL if the source is unknown. */
char *irq_name(uint32_t number);
char *irq_source_name(unsigned int source);

/* Whether an exit of this name is one that the host's own interrupt forces. */
bool irq_causes_exit(const char *reason_name);
/* The source that the PC's IDE channel at this port raises, or SOURCE_UNKNOWN. */
unsigned int irq_source_of_ide_port(uint64_t port);

#endif
