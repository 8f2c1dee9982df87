// SPDX-License-Identifier: GPL-2.0-only
/* A device has one name here, whichever of QEMU, Linux, KVM or its fixed address tells of it. */
#include "kvm/devices.h"

#define ACPI "ACPI"
#define DMA "ISA DMA"
#define FLOPPY "floppy"
#define FW_CFG "fw_cfg"
#define GIC "GIC"
#define HPET "HPET"
#define IDE "IDE"
#define IOAPIC "IOAPIC"
#define KEYBOARD "keyboard controller"
#define LAPIC "LAPIC"
#define PARALLEL "parallel port"
#define PCI_CONFIG "PCI config"
#define PIC "PIC"
#define PIT "PIT"
#define PM_TIMER "ACPI PM timer"
#define POST "port 0x80"
#define RTC "RTC"
#define SERIAL "serial port"
#define SPEAKER "PC speaker"
#define TPM "TPM"
#define USB "USB"
#define VGA "VGA"
#define VIRTIO "virtio"

/* clang-format off */
#define FIXED(its_space, its_base, from, to, ...) \
	{ .space = its_space, .base = its_base, .first = from, .last = to, .device = __VA_ARGS__ }
#define PORTS(from, to, ...) FIXED(SPACE_PIO, from, from, to, __VA_ARGS__)
#define MMIO(from, to, ...) FIXED(SPACE_MMIO, from, from, to, __VA_ARGS__)

static const struct device_range pc_ranges[] = {
	PORTS(0x00, 0x1f, DMA),
	PORTS(0x20, 0x21, PIC, &pic_layout),
	PORTS(0x40, 0x43, PIT, &pit_layout),
	PORTS(0x60, 0x60, KEYBOARD, &keyboard_layout),
	PORTS(0x61, 0x61, SPEAKER),
	FIXED(SPACE_PIO, 0x60, 0x64, 0x64, KEYBOARD, &keyboard_layout),
	PORTS(0x70, 0x71, RTC, &index_data_layout),
	PORTS(0x7e, 0x7f, "kvmvapic"),
	PORTS(0x80, 0x80, POST, &post_layout),
	PORTS(0x81, 0x8f, DMA),
	PORTS(0x92, 0x92, "A20 gate"),
	PORTS(0xa0, 0xa1, PIC, &pic_layout),
	PORTS(0xb2, 0xb3, "APM"),
	PORTS(0xc0, 0xdf, DMA),
	PORTS(0x170, 0x177, IDE, &ide_layout),
	PORTS(0x1ce, 0x1d1, VGA, &index_data_layout),
	PORTS(0x1f0, 0x1f7, IDE, &ide_layout),
	PORTS(0x2e8, 0x2ef, SERIAL, &serial_layout),
	PORTS(0x2f8, 0x2ff, SERIAL, &serial_layout),
	PORTS(0x376, 0x376, IDE, &ide_control_layout),
	PORTS(0x378, 0x37f, PARALLEL),
	PORTS(0x3b0, 0x3df, VGA),
	PORTS(0x3e8, 0x3ef, SERIAL, &serial_layout),
	PORTS(0x3f0, 0x3f5, FLOPPY),
	PORTS(0x3f6, 0x3f6, IDE, &ide_control_layout),
	FIXED(SPACE_PIO, 0x3f0, 0x3f7, 0x3f7, FLOPPY),
	PORTS(0x3f8, 0x3ff, SERIAL, &serial_layout),
	PORTS(0x402, 0x402, "firmware console"),
	PORTS(0x4d0, 0x4d1, PIC),
	PORTS(0x505, 0x505, "pvpanic"),
	PORTS(0x510, 0x51b, FW_CFG, &fw_cfg_layout),
	PORTS(0x600, 0x607, ACPI),
	PORTS(0x608, 0x60b, PM_TIMER, &pm_timer_layout),
	PORTS(0xcf8, 0xcff, PCI_CONFIG, &pci_config_layout),
	PORTS(0x5658, 0x5658, "vmport"),
	PORTS(0xb000, 0xb007, ACPI),
	PORTS(0xb008, 0xb00b, PM_TIMER, &pm_timer_layout),
	MMIO(0xa0000, 0xbffff, VGA),
	MMIO(0xfec00000, 0xfec00fff, IOAPIC, &ioapic_layout),
	MMIO(0xfed00000, 0xfed003ff, HPET, &hpet_layout),
	MMIO(0xfed40000, 0xfed44fff, TPM),
	MMIO(0xfee00000, 0xfee00fff, LAPIC, &apic_layout),
};

#define KIND(its_pattern, ...) { .pattern = its_pattern, .device = __VA_ARGS__ }
#define BOARD(its_pattern, its_device, ...) KIND(its_pattern, its_device, REGION_BUILT_IN, __VA_ARGS__)
#define NOTHING(its_pattern) KIND(its_pattern, NULL, REGION_NO_DEVICE)
#define VIRTIO_PART(part, its_layout, offset) \
	KIND("virtio-pci-" part "*", VIRTIO, REGION_HAS_TYPE, &(its_layout), .in_bar = offset)

/* The first that matches holds. */
static const struct region_kind kinds[] = {
	/* QEMU's buses and containers. */
	NOTHING("io"), NOTHING("system"), NOTHING("pci"), NOTHING("pci_bridge_*"), NOTHING("gpex_*"),
	NOTHING("device-memory"), NOTHING("platform?bus"), NOTHING("bus?master*"),
	NOTHING("*-container"), NOTHING("*blackhole*"), NOTHING("smram*"),
	/* Linux's memory, buses and reservations. */
	NOTHING("System RAM*"), NOTHING("Kernel *"), NOTHING("Crash kernel*"), NOTHING("?eserved*"),
	NOTHING("Soft Reserved"), NOTHING("RAM buffer"), NOTHING("* ROM"), NOTHING("ACPI Tables"),
	NOTHING("ACPI Non-volatile*"), NOTHING("Unknown E820*"), NOTHING("Unusable memory"),
	NOTHING("Persistent Memory*"), NOTHING("PCI Bus *"), NOTHING("pnp *"), NOTHING("PNP????:??"),
	NOTHING("pci@*"), NOTHING("pcie@*"), NOTHING("*.pcie pcie@*"), NOTHING("*.pci pci@*"),
	/* KVM only batches writes there, for a device of the VMM's. */
	NOTHING("coalesced"), NOTHING(""),

	KIND("????:??:??.?", "PCI device", REGION_VAGUE | REGION_BARE),
	KIND("msix-table", "MSI-X", REGION_VAGUE, &msix_layout),
	KIND("msix-pba", "MSI-X", REGION_VAGUE),
	KIND("????:??:??.??BAR*", "VFIO"),

	VIRTIO_PART("common", virtio_common_layout, 0),
	VIRTIO_PART("isr", virtio_isr_layout, 0x1000),
	VIRTIO_PART("device", virtio_config_layout, 0x2000),
	KIND("virtio-pci-notify-pio*", VIRTIO, REGION_HAS_TYPE),
	VIRTIO_PART("notify", virtio_notify_layout, 0x3000),
	/* Other VMMs lay their BARs out otherwise, and give them other sizes. */
	KIND("virtio-pci-modern", VIRTIO, REGION_VAGUE, &virtio_bar_layout, 0x4000),
	KIND("virtio-pci-modern", VIRTIO, REGION_VAGUE, &virtio_bar_layout, 0x800000),
	KIND("virtio-pci-modern", VIRTIO, REGION_VAGUE),
	KIND("virtio-pci-legacy", VIRTIO, REGION_VAGUE, &virtio_legacy_layout),
	KIND("virtio-pci", VIRTIO, REGION_VAGUE, &virtio_legacy_layout),
	KIND("*virtio?mmio*", VIRTIO, REGION_BY_ADDRESS, &virtio_mmio_layout),
	KIND("LNRO0005:*", VIRTIO, REGION_BY_ADDRESS, &virtio_mmio_layout),

	KIND("e1000e*", "e1000e", 0, &e1000_layout, 0x20000), KIND("e1000e*", "e1000e"),
	KIND("e1000*", "e1000", 0, &e1000_layout, 0x20000), KIND("e1000*", "e1000"),
	KIND("rtl8139*", "rtl8139"), KIND("8139*", "rtl8139"),
	KIND("vmxnet3*", "vmxnet3"), KIND("igb-*", "igb"), KIND("pcnet*", "pcnet"),
	KIND("ahci", "AHCI", 0, &ahci_layout, 0x1000), KIND("ahci*", "AHCI"),
	KIND("lsi-*", "LSI SCSI"), KIND("sym53c8xx", "LSI SCSI"),
	KIND("megasas*", "MegaRAID SAS"), KIND("nvme*", "NVMe"),
	KIND("*intel-hda*", "HD audio"), KIND("ICH HD audio", "HD audio"),
	KIND("?hci", USB), KIND("?hci?hcd", USB), KIND("capabilities", USB), KIND("operational", USB),
	KIND("runtime", USB), KIND("doorbell", USB), KIND("ports", USB), KIND("usb??port*", USB),

	BOARD("ata_piix", IDE, &ide_dma_layout, 16), BOARD("ata_piix", IDE), BOARD("ide", IDE),
	BOARD("piix-bmdma", IDE, &ide_dma_layout), BOARD("bmdma", IDE, &ide_dma_table_layout),
	BOARD("serial", SERIAL, &serial_layout, 8), BOARD("serial*", SERIAL),
	BOARD("*.serial *", SERIAL), BOARD("*.uart *", SERIAL),
	BOARD("*pl011*", SERIAL, &pl011_layout), BOARD("ARMH0011:*", SERIAL, &pl011_layout),
	BOARD("acpi-tmr", PM_TIMER, &pm_timer_layout), BOARD("ACPI PM_TMR", PM_TIMER, &pm_timer_layout),
	BOARD("acpi-*", ACPI), BOARD("ACPI *", ACPI),
	BOARD("*ioapic", IOAPIC, &ioapic_layout), BOARD("IOAPIC *", IOAPIC, &ioapic_layout),
	BOARD("*apic-msi", LAPIC, &apic_layout), BOARD("lapic", LAPIC, &apic_layout),
	BOARD("Local APIC", LAPIC, &apic_layout),
	BOARD("hpet", HPET, &hpet_layout), BOARD("HPET *", HPET, &hpet_layout),
	BOARD("pic", PIC), BOARD("pic?", PIC), BOARD("kvm-pic", PIC), BOARD("*elcr", PIC),
	BOARD("pit", PIT), BOARD("kvm-pit", PIT), BOARD("timer?", PIT),
	BOARD("speaker", SPEAKER), BOARD("pcspk", SPEAKER),
	BOARD("rtc*", RTC), BOARD("*pl031*", RTC), BOARD("goldfish_rtc", RTC),
	BOARD("i8042*", KEYBOARD), BOARD("keyboard", KEYBOARD),
	BOARD("ioport80", POST), BOARD("dma-*", DMA), BOARD("dma?", DMA),
	/* Linux claims port 0x80 along with these. */
	NOTHING("dma page reg"),
	BOARD("port92", "A20 gate"), BOARD("apm-io", "APM"), BOARD("isa-debugcon", "firmware console"),
	BOARD("fdc", FLOPPY), BOARD("parallel", PARALLEL), BOARD("parport?", PARALLEL),
	BOARD("fwcfg*", FW_CFG), BOARD("fw_cfg*", FW_CFG), BOARD("QEMU0002:*", FW_CFG),
	BOARD("pci-conf-*", PCI_CONFIG), BOARD("PCI conf?", PCI_CONFIG),
	BOARD("*-reset-control", PCI_CONFIG), BOARD("pcie-mmcfg-mmio", PCI_CONFIG),
	BOARD("PCI MMCONFIG *", PCI_CONFIG), BOARD("PCI ECAM*", PCI_CONFIG),
	BOARD("vga*", VGA), BOARD("cga", VGA), BOARD("vbe", VGA), BOARD("bochs*", VGA), BOARD("cirrus*", VGA),
	BOARD("qemu?extended?regs", VGA), BOARD("edid", VGA), BOARD("Video RAM area", VGA),
	BOARD("tpm*", TPM), BOARD("MSFT0101:*", TPM), BOARD("*smbus", "SMBus"),
	BOARD("vgic*", GIC), BOARD("*gic*_dist*", GIC), BOARD("*gic*_redist*", GIC), BOARD("GIC?", GIC),
	BOARD("*aplic*", "APLIC"), BOARD("*imsic*", "IMSIC"), BOARD("*plic*", "PLIC"),
};
/* clang-format on */

/* GLib compiles the pattern at each call, and the first letter rules most out. */
static bool matches(const char *pattern, const char *name)
{
	return (*pattern == *name || *pattern == '*' || *pattern == '?') &&
	       g_pattern_match_simple(pattern, name);
}

const struct region_kind *region_kind_of(const char *name, uint64_t size)
{
	for (const struct region_kind *kind = kinds; kind < kinds + G_N_ELEMENTS(kinds); kind++)
		if ((!kind->size || kind->size == size) && matches(kind->pattern, name))
			return kind;
	return NULL;
}

const struct device_range *pc_range_at(enum space space, uint64_t address)
{
	for (const struct device_range *r = pc_ranges; r < pc_ranges + G_N_ELEMENTS(pc_ranges); r++)
		if (r->space == space && r->first <= address && address <= r->last)
			return r;
	return NULL;
}
