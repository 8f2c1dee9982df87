// SPDX-License-Identifier: GPL-2.0-only
/*
 * The guest's program. It takes no interrupts and touches one page of data, so no instruction that
 * it counts is ever restarted.
 */
#include "payload.h"

static PAYLOAD void perform(volatile struct mailbox *box, uintptr_t mmio, enum op op)
{
	uint64_t count = box->done[op];

	switch (op) {
	case OP_CPUID:
		guest_cpuid();
		break;
	case OP_PORT_READ:
		guest_port_read(mmio);
		break;
	case OP_PORT_WRITE:
		guest_port_write(mmio, count & 0xffffff);
		break;
	case OP_MMIO_READ:
		guest_mmio_read(mmio + MMIO_DATA);
		break;
	case OP_MMIO_WRITE:
		guest_mmio_write(mmio + MMIO_DATA, count);
		break;
	case OP_MSR_READ:
		guest_msr_read();
		break;
	case OP_MSR_WRITE:
		guest_msr_write();
		break;
	case OP_HALT:
		/* arm64's WFI doesn't trap while the host has an interrupt pending. */
		while (box->wakeups == count)
			if (box->suspend)
				guest_suspend();
			else
				guest_halt();
		break;
	case OP_FALSE_HALT:
		guest_false_halt();
		break;
	case OP_NESTED:
		guest_nested();
		break;
	default:
		guest_hypercall();
		break;
	}
	box->done[op] = count + 1;
}

static PAYLOAD void run_round(volatile struct mailbox *box, uintptr_t mmio)
{
	for (uint64_t step = 0; step < box->steps; step++) {
		if (box->delay && step == box->steps / 2) {
			guest_port_write(mmio, DELAY_VALUE);
			box->done[OP_PORT_WRITE]++;
		}
		for (enum op op = 0; op < OP_COUNT; op++)
			if (step < box->wanted[op])
				perform(box, mmio, op);
	}
	for (uint64_t i = 0; i < box->readings; i++) {
		perform(box, mmio, OP_CPUID);
		box->reading[i].value = guest_counter();
		box->reading[i].after_cpuid = box->done[OP_CPUID];
		perform(box, mmio, OP_CPUID);
	}
	if (box->spin) {
		perform(box, mmio, OP_CPUID);
		box->spinning = 1;
		while (box->spinning)
			;
		perform(box, mmio, OP_CPUID);
	}
}

PAYLOAD void guest_main(volatile struct mailbox *box, uintptr_t mmio)
{
	for (;;) {
		*(volatile uint32_t *)(mmio + MMIO_DOORBELL) = 0;
		run_round(box, mmio);
	}
}
