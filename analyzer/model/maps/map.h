/* SPDX-License-Identifier: GPL-2.0-only */
/* A VM's devices, from its /proc/iomem and /proc/ioports or QEMU's `info mtree`. None is trusted.
 */
#ifndef LTTNG_KVM_MODEL_MAPS_MAP_H
#define LTTNG_KVM_MODEL_MAPS_MAP_H

#include "base/error.h"
#include "kvm/devices.h"

#define MAP_MAX_MIB 16
#define MAP_MAX_BYTES (MAP_MAX_MIB << 20)

struct map {
	GArray *ranges; /* struct device_range. Where two overlap, the later holds */
	GStringChunk *strings;
	GPtrArray *doubts; /* sentences about signs that the text was cut */
};

/* `source` is for messages. The text may hold several maps, and other lines. */
struct map *map_parse(const char *source, const char *text, size_t length, GError **err);
/* One map from all of a VM's files. Doubts become warnings. */
struct map *map_read(const GPtrArray *paths, GError **err);
void map_destroy(struct map *map);
typedef struct map map_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(map_t, map_destroy)

#endif
