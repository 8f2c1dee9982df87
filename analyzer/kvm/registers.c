// SPDX-License-Identifier: GPL-2.0-only
/* The registers that drivers use most, of the devices that guests use most. */
#include <inttypes.h>

#include "kvm/devices.h"

/* QEMU has room for this many doorbells, 4 bytes apart or, with page-per-vq, a page apart. */
#define VIRTIO_QUEUES 1024
#define VIRTIO_PAGE_PER_QUEUE 0x1000

/* clang-format off */
#define REGISTERS(...) .registers = ((const struct device_register[]){ __VA_ARGS__, {} })
#define REG(its_offset, its_size, ...) { .offset = its_offset, .size = its_size, .name = __VA_ARGS__ }

const struct register_layout ahci_layout = { REGISTERS(
	REG(0x04, 4, "global control"), REG(0x08, 4, "interrupt status"),
	REG(0x100, 0x80, "port 0"), REG(0x180, 0x80, "port 1"), REG(0x200, 0x80, "port 2"),
	REG(0x280, 0x80, "port 3"), REG(0x300, 0x80, "port 4"), REG(0x380, 0x80, "port 5")) };

/* Linux's names, as in a trace's own table. */
const struct register_layout apic_layout = { REGISTERS(
	REG(0x020, 4, "APIC_ID"), REG(0x030, 4, "APIC_LVR"), REG(0x080, 4, "APIC_TASKPRI"),
	REG(0x090, 4, "APIC_ARBPRI"), REG(0x0a0, 4, "APIC_PROCPRI"), REG(0x0b0, 4, "APIC_EOI"),
	REG(0x0d0, 4, "APIC_LDR"), REG(0x0e0, 4, "APIC_DFR"), REG(0x0f0, 4, "APIC_SPIV"),
	REG(0x100, 0x80, "APIC_ISR"), REG(0x180, 0x80, "APIC_TMR"), REG(0x200, 0x80, "APIC_IRR"),
	REG(0x280, 4, "APIC_ESR"), REG(0x2f0, 4, "APIC_LVTCMCI"), REG(0x300, 4, "APIC_ICR"),
	REG(0x310, 4, "APIC_ICR2"), REG(0x320, 4, "APIC_LVTT"), REG(0x330, 4, "APIC_LVTTHMR"),
	REG(0x340, 4, "APIC_LVTPC"), REG(0x350, 4, "APIC_LVT0"), REG(0x360, 4, "APIC_LVT1"),
	REG(0x370, 4, "APIC_LVTERR"), REG(0x380, 4, "APIC_TMICT"), REG(0x390, 4, "APIC_TMCCT"),
	REG(0x3e0, 4, "APIC_TDCR"), REG(0x3f0, 4, "APIC_SELF_IPI")) };

const struct register_layout e1000_layout = { REGISTERS(
	REG(0x0000, 4, "control"), REG(0x0008, 4, "status"), REG(0x0010, 8, "EEPROM"),
	REG(0x0020, 4, "PHY access"), REG(0x00c0, 4, "interrupt cause"),
	REG(0x00c4, 4, "interrupt throttle"), REG(0x00c8, 4, "interrupt set"),
	REG(0x00d0, 4, "interrupt enable"), REG(0x00d8, 4, "interrupt disable"),
	REG(0x0100, 4, "receive control"), REG(0x0400, 4, "transmit control"),
	REG(0x2810, 4, "receive head"), REG(0x2818, 4, "receive tail"),
	REG(0x3810, 4, "transmit head"), REG(0x3818, 4, "transmit tail"),
	REG(0x4000, 0x200, "statistics"), REG(0x5200, 0x200, "multicast table"),
	REG(0x5400, 0x80, "receive addresses"), REG(0x5600, 0x200, "VLAN table")) };

const struct register_layout fw_cfg_layout = { REGISTERS(
	REG(0, 1, "selector"), REG(1, 1, "data"), REG(4, 8, "DMA address")) };

const struct register_layout hpet_layout = { REGISTERS(
	REG(0x000, 8, "capabilities"), REG(0x010, 8, "configuration"),
	REG(0x020, 8, "interrupt status"), REG(0x0f0, 8, "counter"),
	REG(0x100, 8, "timer 0 configuration"), REG(0x108, 8, "timer 0 comparator"),
	REG(0x120, 8, "timer 1 configuration"), REG(0x128, 8, "timer 1 comparator"),
	REG(0x140, 8, "timer 2 configuration"), REG(0x148, 8, "timer 2 comparator")) };

const struct register_layout ide_layout = { REGISTERS(
	REG(0, 1, "data"), REG(1, 1, "error", "features"), REG(2, 1, "sector count"),
	REG(3, 1, "LBA low"), REG(4, 1, "LBA middle"), REG(5, 1, "LBA high"),
	REG(6, 1, "drive select"), REG(7, 1, "status", "command")) };

const struct register_layout ide_control_layout = { REGISTERS(
	REG(0, 1, "alternate status", "control")) };

const struct register_layout ide_dma_layout = { .period = 8, REGISTERS(
	REG(0, 1, "DMA command"), REG(2, 1, "DMA status"), REG(4, 4, "DMA table")) };

const struct register_layout ide_dma_table_layout = { REGISTERS(REG(0, 4, "DMA table")) };

const struct register_layout index_data_layout = { REGISTERS(
	REG(0, 1, "index"), REG(1, 1, "data")) };

const struct register_layout ioapic_layout = { REGISTERS(
	REG(0x00, 4, "register select"), REG(0x10, 4, "register data"), REG(0x40, 4, "EOI")) };

const struct register_layout keyboard_layout = { REGISTERS(
	REG(0, 1, "data"), REG(4, 1, "status", "command")) };

const struct register_layout msix_layout = { REGISTERS(REG(0, 0x8000, "MSI-X table")) };

const struct register_layout pci_config_layout = { REGISTERS(
	REG(1, 1, "reset"), REG(0, 4, "address"), REG(4, 4, "data")) };

const struct register_layout pic_layout = { REGISTERS(
	REG(0, 1, "status", "command"), REG(1, 1, "mask")) };

const struct register_layout pit_layout = { REGISTERS(
	REG(0, 1, "counter 0"), REG(1, 1, "counter 1"), REG(2, 1, "counter 2"), REG(3, 1, "mode")) };

const struct register_layout pl011_layout = { REGISTERS(
	REG(0x00, 4, "receive", "transmit"), REG(0x18, 4, "flags"), REG(0x30, 4, "control"),
	REG(0x38, 4, "interrupt mask"), REG(0x3c, 8, "interrupt status"),
	REG(0x44, 4, "interrupt clear")) };

const struct register_layout pm_timer_layout = { REGISTERS(REG(0, 4, "counter")) };

const struct register_layout post_layout = { REGISTERS(REG(0, 1, "I/O delay or POST code")) };

const struct register_layout serial_layout = { REGISTERS(
	REG(0, 1, "receive", "transmit"), REG(1, 1, "interrupt enable"),
	REG(2, 1, "interrupt id", "FIFO control"), REG(3, 1, "line control"),
	REG(4, 1, "modem control"), REG(5, 1, "line status"), REG(6, 1, "modem status"),
	REG(7, 1, "scratch")) };

/* As QEMU lays out a virtio 1.0 BAR, and then each of its four parts. */
const struct register_layout virtio_bar_layout = { .has_queues = true, .queues = 0x3000, REGISTERS(
	REG(0, 0x1000, "common config"), REG(0x1000, 0x1000, "interrupt status"),
	REG(0x2000, 0x1000, "device config")) };
const struct register_layout virtio_common_layout = { REGISTERS(REG(0, 0x1000, "common config")) };
const struct register_layout virtio_isr_layout = { REGISTERS(REG(0, 0x1000, "interrupt status")) };
const struct register_layout virtio_config_layout = { REGISTERS(REG(0, 0x1000, "device config")) };
const struct register_layout virtio_notify_layout = { .has_queues = true };

/* These two have one doorbell. The queue's number is the value that is written to it. */
const struct register_layout virtio_legacy_layout = { REGISTERS(
	REG(0x0e, 2, "queue select"), REG(0x10, 2, "queue notify"), REG(0x12, 1, "device status"),
	REG(0x13, 1, "interrupt status")) };
const struct register_layout virtio_mmio_layout = { REGISTERS(
	REG(0x30, 4, "queue select"), REG(0x50, 4, "queue notify"), REG(0x60, 4, "interrupt status"),
	REG(0x64, 4, "interrupt acknowledge"), REG(0x70, 4, "device status"),
	REG(0x100, 0x100, "device config")) };
/* clang-format on */

static const char *find_register(const struct register_layout *layout, uint64_t offset, bool write)
{
	if (layout->period)
		offset %= layout->period;
	for (const struct device_register *r = layout->registers; r && r->name; r++)
		if (offset - r->offset < r->size)
			return write && r->written ? r->written : r->name;
	return NULL;
}

const char *apic_register_name(uint64_t offset)
{
	return find_register(&apic_layout, offset, false);
}

char *device_register_name(const struct device_range *range, uint64_t address, bool write)
{
	const struct register_layout *layout = range->layout;
	uint64_t offset = address - range->base;
	const char *name = layout ? find_register(layout, offset, write) : NULL;
	uint64_t step = range->size >= (uint64_t)VIRTIO_QUEUES * VIRTIO_PAGE_PER_QUEUE
				? VIRTIO_PAGE_PER_QUEUE
				: sizeof(uint32_t);

	if (name)
		return g_strdup(name);
	if (layout && layout->has_queues && offset >= layout->queues)
		return g_strdup_printf("queue %" PRIu64 " notify",
				       (offset - layout->queues) / step);
	return g_strdup_printf("+0x%" PRIx64, offset);
}
