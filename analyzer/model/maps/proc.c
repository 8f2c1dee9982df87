// SPDX-License-Identifier: GPL-2.0-only
/*
 * A guest's /proc/iomem and /proc/ioports. A range that lies inside the one before it is part of
 *it:
 *
 *	febc0000-febdffff : 0000:00:02.0
 *	  febc0000-febdffff : e1000
 */
#include <string.h>

#include "model/maps/regions.h"

#define PCI_ADDRESS "????:??:??.?"
#define PCI_DOMAIN_0 "0000:"
#define PC_IOAPIC 0xfec00000
#define PC_PCI_CONFIG 0xcf8
#define LAST_PORT 0xffff

struct proc_file {
	unsigned int nr_lines, nr_zeros;
	uint64_t highest;
	bool is_of_pc;
};

struct proc_map {
	struct regions *regions;
	struct proc_file files[NR_SPACES];
	struct region bar; /* the latest PCI BAR */
	bool in_pci_ports;
};

struct proc_map *proc_map_create(struct regions *regions)
{
	struct proc_map *proc = g_new0(struct proc_map, 1);

	proc->regions = regions;
	return proc;
}

void proc_map_destroy(struct proc_map *proc)
{
	g_free(proc);
}

/* Where there are no port instructions, /proc/ioports has eight digits and looks like memory. */
static bool is_pci_port(struct proc_map *proc, const struct range_line *line, const char *name)
{
	if (!line->first && line->last == LAST_PORT && !g_ascii_strncasecmp(name, "pci", 3))
		proc->in_pci_ports = true;
	else if (line->last > LAST_PORT)
		proc->in_pci_ports = false;
	return proc->in_pci_ports;
}

static void note_line(struct proc_file *file, const struct range_line *line, const char *name)
{
	file->nr_lines++;
	file->nr_zeros += !line->first && !line->last;
	file->highest = MAX(file->highest, line->last);
	file->is_of_pc |=
		!strcmp(name, "System ROM") || (!line->first && g_str_has_prefix(name, "PCI Bus"));
}

bool proc_map_take(struct proc_map *proc, const struct range_line *line)
{
	enum space space = line->digits == 4 ? SPACE_PIO : SPACE_MMIO;
	const struct device_range *bar = &proc->bar.range;
	struct region region = {};
	const char *name;

	if (line->rest[0] != ':' || !line->rest[1] || line->last < line->first)
		return false;
	name = line->rest + 1 + strspn(line->rest + 1, " ");
	note_line(&proc->files[space], line, name);
	if (space == SPACE_MMIO && is_pci_port(proc, line, name))
		return true;
	region.range = (struct device_range){
		.space = space,
		.first = line->first,
		.last = line->last,
		.region = regions_text(proc->regions, name),
		.base = line->first,
		.size = line->last - line->first + 1,
	};
	if (g_pattern_match_simple(PCI_ADDRESS, name)) {
		region.owner = region.range.region +
			       (g_str_has_prefix(name, PCI_DOMAIN_0) ? strlen(PCI_DOMAIN_0) : 0);
		proc->bar = region;
	} else if (bar->space == space && bar->first <= line->first && line->last <= bar->last) {
		region.owner = proc->bar.owner;
	}
	regions_add(proc->regions, region);
	return true;
}

bool proc_map_finish(struct proc_map *proc, GError **err)
{
	const struct proc_file *memory = &proc->files[SPACE_MMIO], *ports = &proc->files[SPACE_PIO];
	GPtrArray *doubts = proc->regions->map->doubts;

	if (memory->nr_zeros > 1 || ports->nr_zeros > 1 ||
	    (memory->nr_lines + ports->nr_lines && !memory->highest && !ports->highest))
		return error_set(
			err,
			"its addresses are all zeros, as when it is read without root. In the guest, run 'sudo cat /proc/iomem /proc/ioports'");
	if (memory->is_of_pc && memory->highest < PC_IOAPIC)
		g_ptr_array_add(doubts, "it seems cut short: /proc/iomem ends before the IOAPIC");
	if (ports->is_of_pc && ports->highest < PC_PCI_CONFIG)
		g_ptr_array_add(doubts,
				"it seems cut short: /proc/ioports ends before PCI's ports");
	return true;
}
