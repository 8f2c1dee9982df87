/* SPDX-License-Identifier: GPL-2.0-only */
/* What the reports of interrupts, wake-ups and faults keep beside each tally. */
#ifndef LTTNG_KVM_ANALYSIS_LATENCIES_H
#define LTTNG_KVM_ANALYSIS_LATENCIES_H

#include "analysis/tally.h"
#include "model/interrupts/interrupts.h"

#define NR_SENDERS 4

struct tally_notes {
	struct tally_key key;
	uint64_t coalesced;
	struct {
		struct comm comm;
		uint64_t count;
	} senders[NR_SENDERS]; /* the commonest */
	struct latency worst; /* timed, if there is one. Its `parts` point to the next */
	struct delay worst_parts;
};

/* A set of struct tally_notes, by key. */
GHashTable *notes_create(void);
/* NULL for a tally of others, or past the limit. */
struct tally_notes *notes_get(GHashTable *all, const struct tally *tally);
void notes_add_sender(struct tally_notes *notes, const struct comm *comm);
/* Sets the row's `caused_by`. `notes` may be NULL. */
void notes_describe_senders(const struct tally_notes *notes, struct result *result,
			    struct report_row *row);

/* The `state` of a report of latencies. */
struct latencies {
	struct interrupts *interrupts;
	GHashTable *notes;
	uint64_t no_vcpu; /* left out, as the rows are by vCPU */
};

void latencies_start(struct report *report, const struct interrupt_observer *observer);
/* Counts one in the row of `id`. May return NULL. */
struct tally_notes *latencies_count(struct report *report, uint64_t id,
				    const struct latency *latency);
/* The end of a `check`: it gives the warnings. */
bool latencies_check(const struct report *report, GError **err);
void latencies_describe(struct report *report, const struct tally_key *key, struct result *result,
			struct report_row *row);

/* clang-format off */
#define IRQ_NEED(its_event, its_level, ...) \
	{ .event = its_event, .level = its_level, .recorded = IN_IRQ_RECORDING, __VA_ARGS__ }

/* `raise_level` is that of the events that show an interrupt being raised. */
#define NEEDS_OF_INTERRUPTS(raise_level) \
	IRQ_NEED("kvm_x86_apic_accept_irq", raise_level, .by_kernel = true), \
	IRQ_NEED("kvm_arm64_vgic_update_irq_pending", raise_level, .by_kernel = true), \
	IRQ_NEED("kvm_arm64_timer_update_irq", raise_level, .by_kernel = true), \
	IRQ_NEED("kvm_arm64_irq_line", NEED_OPTIONAL), \
	IRQ_NEED("kvm_x86_apicv_accept_irq", NEED_OPTIONAL, .by_kernel = true), \
	IRQ_NEED("kvm_x86_inj_virq", NEED_OPTIONAL), \
	IRQ_NEED("kvm_x86_apic_ipi", NEED_OPTIONAL), \
	IRQ_NEED("kvm_msi_set_irq", NEED_OPTIONAL, .arch = "x86", .by_kernel = true), \
	IRQ_NEED("kvm_ioapic_set_irq", NEED_OPTIONAL, .arch = "x86", .by_kernel = true), \
	IRQ_NEED("kvm_async_pf_ready", NEED_OPTIONAL, .arch = "x86"), \
	IRQ_NEED("sched_waking", NEED_OPTIONAL), \
	{ .event = "kvm_x86_msr", .level = NEED_OPTIONAL }, \
	{ .event = "kvm_x86_write_tsc_offset", .level = NEED_OPTIONAL }, \
	NEEDS_OF_STATES(NEED_OPTIONAL), \
	NEEDS_OF_NAMES
/* clang-format on */

#endif
