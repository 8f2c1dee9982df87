/* SPDX-License-Identifier: GPL-2.0-only */
/* Between the parsers of maps: the regions that they find, in their map's own words. */
#ifndef LTTNG_KVM_MODEL_MAPS_REGIONS_H
#define LTTNG_KVM_MODEL_MAPS_REGIONS_H

#include "model/maps/map.h"

#define MAP_MAX_REGIONS 65536

struct region {
	struct device_range range; /* without its device, layout and traits */
	const char *owner; /* what tells the device from others of its kind; may be NULL */
	const struct region_kind *kind; /* set by regions_add(); may be NULL */
};

/* A line that starts "FIRST-LAST", in hex. Its text is safe text. */
struct range_line {
	unsigned int indent, digits; /* before FIRST, and in it */
	uint64_t first, last;
	char *rest;
};

struct regions {
	struct map *map;
	GArray *list; /* struct region */
};

/* A copy, cut to a length that suits a name, which lives as long as the map. */
const char *regions_text(struct regions *regions, const char *text);
/* Leaves out what is no device. */
void regions_add(struct regions *regions, struct region region);
/* Fills the map's ranges. */
void regions_name(struct regions *regions);

/* A parser for each format. The functions that take a line return false if it is not theirs. */
struct proc_map;
struct proc_map *proc_map_create(struct regions *regions);
bool proc_map_take(struct proc_map *proc, const struct range_line *line);
bool proc_map_finish(struct proc_map *proc, GError **err);
void proc_map_destroy(struct proc_map *proc);

struct mtree;
struct mtree *mtree_create(struct regions *regions);
bool mtree_take_heading(struct mtree *mtree, const char *line);
bool mtree_take(struct mtree *mtree, const struct range_line *line);
bool mtree_finish(struct mtree *mtree, GError **err);
void mtree_destroy(struct mtree *mtree);

#endif
