// SPDX-License-Identifier: GPL-2.0-only
#include "model/maps/fact.h"

#include <inttypes.h>
#include <string.h>

#include "schema.h"

const char *map_fact_key(enum space space)
{
	return space == SPACE_PIO ? SCHEMA_FACT_MAP_PIO : SCHEMA_FACT_MAP_MMIO;
}

char *map_fact_text(const struct device_range *range)
{
	g_autofree char *region = g_strdelimit(g_strdup(range->region), " ", '_');

	return g_strdup_printf("%" PRIu64 " %" PRIu64 " %s %s", range->last - range->first + 1,
			       range->first - range->base, region, range->device);
}

bool map_fact_parse(const char *key, uint64_t number, char *text, struct device_range *range)
{
	enum space space = strcmp(key, SCHEMA_FACT_MAP_PIO) ? SPACE_MMIO : SPACE_PIO;
	const char *length_text = strsep(&text, " "), *offset_text = strsep(&text, " ");
	const char *region = strsep(&text, " ");
	const struct region_kind *kind;
	uint64_t length, offset;

	if (strcmp(key, map_fact_key(space)) != 0 || !text || !*text ||
	    !g_ascii_string_to_unsigned(length_text, 10, 1, UINT64_MAX, &length, NULL) ||
	    !g_ascii_string_to_unsigned(offset_text, 10, 0, number, &offset, NULL) ||
	    length - 1 > UINT64_MAX - number)
		return false;
	kind = region_kind_of(region, offset + length);
	*range = (struct device_range){
		.space = space,
		.first = number,
		.last = number + length - 1,
		.device = text,
		.layout = kind ? kind->layout : NULL,
		.region = region,
		.base = number - offset,
		.size = offset + length,
	};
	return true;
}
