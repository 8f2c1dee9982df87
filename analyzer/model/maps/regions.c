// SPDX-License-Identifier: GPL-2.0-only
/*
 * Gives each region its device's name. A name says which device it is, as in "virtio-blk (disk1)",
 * only where the VM has several of the kind, so that the rows of different VMs add up.
 */
#include "model/maps/regions.h"

#include <inttypes.h>
#include <string.h>

#define MAX_NAME 64

/* In a table of answers: the question has more than one. */
static const char several[] = "";

const char *regions_text(struct regions *regions, const char *text)
{
	g_autofree char *cut = NULL;
	const char *end;

	g_utf8_validate_len(text, strnlen(text, MAX_NAME), &end);
	cut = g_strndup(text, end - text);
	return g_string_chunk_insert_const(regions->map->strings, cut);
}

/* "virtio-blk" for "virtio-pci-isr-virtio-blk". An old QEMU leaves it out. */
static const char *type_in(const struct region *region)
{
	const char *rest = region->range.region + strcspn(region->kind->pattern, "*");

	return rest[0] == '-' && rest[1] ? rest + 1 : NULL;
}

void regions_add(struct regions *regions, struct region region)
{
	struct device_range *range = &region.range;

	region.kind = region_kind_of(range->region, range->size);
	range->device = range->region;
	if (region.kind) {
		range->traits = region.kind->traits;
		range->layout = region.kind->layout;
		range->device = region.kind->device;
		if (range->traits & REGION_HAS_TYPE)
			range->device = type_in(&region) ?: range->device;
	}
	if (!(range->traits & REGION_NO_DEVICE))
		g_array_append_val(regions->list, region);
}

static void note_answer(GHashTable *answers, const char *question, const char *answer)
{
	const char *earlier = g_hash_table_lookup(answers, question);

	g_hash_table_insert(answers, (void *)question,
			    (void *)(earlier && strcmp(earlier, answer) != 0 ? several : answer));
}

#define FOR_EACH_REGION(r, regions)                                     \
	for (struct region *r = (struct region *)(regions)->list->data, \
			   *end = r ? r + (regions)->list->len : NULL;  \
	     r != end; r++)

/* A table of MSI-X vectors, or a BAR that no driver claimed, is of its owner's device. */
static void adopt_vague(struct regions *regions)
{
	g_autoptr(GHashTable) devices = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) models = g_hash_table_new(g_str_hash, g_str_equal);

	FOR_EACH_REGION(r, regions)
	{
		if (r->owner && !(r->range.traits & REGION_VAGUE)) {
			note_answer(devices, r->owner, r->range.device);
			g_hash_table_insert(models, (void *)r->owner, r);
		}
	}
	FOR_EACH_REGION(r, regions)
	{
		if (r->owner && !(r->range.traits & REGION_BARE) &&
		    !g_hash_table_contains(models, r->owner))
			g_hash_table_insert(models, (void *)r->owner, r);
	}
	FOR_EACH_REGION(r, regions)
	{
		const struct region *model =
			r->owner ? g_hash_table_lookup(models, r->owner) : NULL;

		if (!model || !(r->range.traits & REGION_VAGUE) ||
		    g_hash_table_lookup(devices, r->owner) == several)
			continue;
		r->range.device = model->range.device;
		r->range.traits = model->range.traits;
	}
}

static const char *address_of(struct regions *regions, const struct region *region)
{
	g_autofree char *text = g_strdup_printf(
		"0x%" PRIx64, region->range.base - (region->kind ? region->kind->in_bar : 0));

	return regions_text(regions, text);
}

void regions_name(struct regions *regions)
{
	g_autoptr(GHashTable) owners = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) addresses = g_hash_table_new(g_str_hash, g_str_equal);

	adopt_vague(regions);
	FOR_EACH_REGION(r, regions)
	{
		if (r->owner)
			note_answer(owners, r->range.device, r->owner);
		else
			note_answer(addresses, r->range.region, address_of(regions, r));
	}
	FOR_EACH_REGION(r, regions)
	{
		struct device_range range = r->range;
		bool by_owner = r->owner && !(range.traits & REGION_BY_ADDRESS);
		bool has_twins = r->owner ? g_hash_table_lookup(owners, range.device) == several
					  : g_hash_table_lookup(addresses, range.region) == several;

		if (!(range.traits & REGION_BUILT_IN) &&
		    (has_twins || (range.traits & (REGION_VAGUE | REGION_BY_ADDRESS)))) {
			g_autofree char *name =
				g_strdup_printf("%s (%s)", range.device,
						by_owner ? r->owner : address_of(regions, r));

			range.device = g_string_chunk_insert_const(regions->map->strings, name);
		}
		g_array_append_val(regions->map->ranges, range);
	}
}
