/* SPDX-License-Identifier: GPL-2.0-only */
/* What we know of devices: what to call them, where a PC has them, and their registers. */
#ifndef LTTNG_KVM_KVM_DEVICES_H
#define LTTNG_KVM_KVM_DEVICES_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum space {
	SPACE_MMIO,
	SPACE_PIO,
	NR_SPACES
};

/* A list of them ends with {}. */
struct device_register {
	uint32_t offset, size;
	const char *name;
	const char *written; /* if a write reaches another register than a read */
};

struct register_layout {
	const struct device_register *registers;
	uint32_t period; /* if not 0, they repeat after this many bytes */
	/* A virtio device has a doorbell for each queue, from this offset on. */
	bool has_queues;
	uint32_t queues;
};

/* Addresses that belong to one device. */
struct device_range {
	enum space space;
	uint64_t first, last;
	const char *device; /* safe text, as is `region` */
	const struct register_layout *layout; /* may be NULL */
	/* They are all or part of a region, such as a PCI BAR, which has this name in its map. */
	const char *region;
	uint64_t base, size;
	unsigned int traits; /* enum region_trait */
};

enum region_trait {
	REGION_NO_DEVICE = 1 << 0, /* memory, a bus, or a claim that says nothing */
	REGION_BUILT_IN = 1 << 1, /* part of the board: all regions of this device are one */
	REGION_VAGUE = 1 << 2, /* it doesn't say what the device is, as its owner's others may */
	REGION_BARE = 1 << 3, /* only a PCI address: even a fixed port's name says more */
	REGION_HAS_TYPE = 1 << 4, /* the device's type follows the pattern's text, after a dash */
	REGION_BY_ADDRESS = 1 << 5, /* its address is what people know it by */
};

/* What a region's name means, as QEMU, Linux or KVM spells it. */
struct region_kind {
	const char *pattern; /* with * and ? */
	const char *device;
	unsigned int traits;
	const struct register_layout *layout;
	uint64_t size; /* if not 0, only a region of this size is of this kind */
	uint32_t in_bar; /* where the region is in its BAR */
};

/* NULL for a name that we don't know. */
const struct region_kind *region_kind_of(const char *name, uint64_t size);
/* The range that every PC, or every one that QEMU emulates, has at this address; else NULL. */
const struct device_range *pc_range_at(enum space space, uint64_t address);
/* The register at an address of this range, else its offset: "+0x40". The caller frees it. */
char *device_register_name(const struct device_range *range, uint64_t address, bool write);
/* "APIC_EOI" for 0xb0, or NULL. */
const char *apic_register_name(uint64_t offset);

/* In registers.c. */
extern const struct register_layout ahci_layout, apic_layout, e1000_layout, fw_cfg_layout,
	hpet_layout, ide_layout, ide_control_layout, ide_dma_layout, ide_dma_table_layout,
	index_data_layout, ioapic_layout, keyboard_layout, msix_layout, pci_config_layout,
	pic_layout, pit_layout, pl011_layout, pm_timer_layout, post_layout, serial_layout,
	virtio_bar_layout, virtio_config_layout, virtio_common_layout, virtio_isr_layout,
	virtio_legacy_layout, virtio_mmio_layout, virtio_notify_layout;

#endif
