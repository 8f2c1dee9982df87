// SPDX-License-Identifier: GPL-2.0-only
/* The input is a guest's /proc/iomem and /proc/ioports, or QEMU's `info mtree`. */
#include "model/maps/map.h"

#include "model/maps/fact.h"
#include "model/maps/range_set.h"

/* A range that `record` writes as a fact reads back the same. */
static void check_fact(const struct device_range *range)
{
	g_autofree char *text = map_fact_text(range);
	struct device_range again;

	if (map_fact_parse(map_fact_key(range->space), range->first, text, &again))
		g_assert(again.last == range->last && again.base == range->base &&
			 !strcmp(again.device, range->device));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(GTree) set = range_set_create();
	g_autoptr(GError) err = NULL;
	g_autoptr(map_t) map = map_parse("map", (const char *)data, size, &err);

	g_assert(!map != !err);
	for (unsigned int i = 0; map && i < map->ranges->len; i++) {
		const struct device_range *range =
			&g_array_index(map->ranges, struct device_range, i);

		g_assert(range->first <= range->last && g_utf8_validate(range->device, -1, NULL));
		range_set_add(set, range);
		g_assert(range_set_find(set, range->space, range->last)->first == range->first);
		g_free(device_register_name(range, range->last, i % 2));
		check_fact(range);
	}
	return 0;
}
