/* SPDX-License-Identifier: GPL-2.0-only */
/* What the code inside the guest shares with the VMM. */
#ifndef GUEST_PAYLOAD_H
#define GUEST_PAYLOAD_H

#include <stdint.h>

/*
 * Guest physical memory. Each vCPU has a page for its mailbox and stack, and an MMIO page. Were
 * the MMIO page shared, two vCPUs could race to map it, and the loser would exit twice.
 */
#define GUEST_PAGE 0x1000UL
#define GUEST_CODE 0x4000UL
#define GUEST_MAILBOXES 0x10000UL
#define GUEST_RAM_SIZE 0x100000UL
#define GUEST_MMIO GUEST_RAM_SIZE
#define MAX_VCPUS ((GUEST_RAM_SIZE - GUEST_MAILBOXES) / GUEST_PAGE)

/* Offsets in the MMIO page. A write to the doorbell ends a round. */
#define MMIO_DATA 0x00
#define MMIO_PORT 0x10
#define MMIO_DOORBELL 0x20

#define PORT 0x510
/* The VMM holds a port write of this value. */
#define DELAY_VALUE 0xde1a7ed0u
/* What the VMM answers to every read. */
#define READ_VALUE 0x5a5a5a5au
#define MAX_READINGS 64

enum op {
	OP_CPUID,
	OP_PORT_READ,
	OP_PORT_WRITE,
	OP_MMIO_READ,
	OP_MMIO_WRITE,
	OP_MSR_READ,
	OP_MSR_WRITE,
	OP_HALT,
	OP_HYPERCALL,
	OP_FALSE_HALT,
	OP_NESTED,
	OP_COUNT,
};

struct mailbox {
	/* Orders for a round. */
	uint64_t wanted[OP_COUNT];
	uint64_t steps;
	uint64_t delay;
	uint64_t spin;
	uint64_t readings;
	uint64_t suspend;
	/* Halts that the VMM has ended. */
	uint64_t wakeups;
	/* Set by the guest when it starts to spin, and cleared by the VMM to end that. */
	uint64_t spinning;
	/* The guest's own counts, since it started. */
	uint64_t done[OP_COUNT];
	struct {
		uint64_t value;
		uint64_t after_cpuid;
	} reading[MAX_READINGS];
};

#define PAYLOAD __attribute__((section("payload"), noipa))

/* The instructions behind each operation, from the architecture's file. */
void guest_cpuid(void);
void guest_port_read(uintptr_t mmio);
void guest_port_write(uintptr_t mmio, uint32_t value);
void guest_mmio_read(uintptr_t address);
void guest_mmio_write(uintptr_t address, uint32_t value);
void guest_msr_read(void);
void guest_msr_write(void);
void guest_halt(void);
void guest_suspend(void);
void guest_false_halt(void);
void guest_nested(void);
void guest_hypercall(void);
uint64_t guest_counter(void);

void guest_main(volatile struct mailbox *box, uintptr_t mmio);

/* Labels on the instructions in guest_mmio_read() and guest_mmio_write(). */
extern const char mmio_read_instruction[], mmio_write_instruction[];
#define LABEL(name) ".globl " #name "\n" #name ": "

#endif
