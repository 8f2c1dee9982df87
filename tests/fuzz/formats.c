// SPDX-License-Identifier: GPL-2.0-only
/* The input is a kernel event's print format. What the module relies on must hold of each table. */
#include <glib.h>

#include "tables/print_fmt.h"

/* A field's size follows from its name, and some fields don't exist. */
static unsigned int field_size(void *context, const char *field)
{
	static const unsigned int sizes[] = { 0, 4, 8, 1, 2 };

	return sizes[strlen(field) % G_N_ELEMENTS(sizes)];
}

static int check_table(void *context, struct lkvm_print_table *table)
{
	const struct lkvm_enum_use *use = &table->use;
	unsigned int bits = 8 * field_size(NULL, use->field);
	const struct lkvm_enum_map *map;
	u64 width;

	g_assert(bits && use->shift < bits);
	width = ~0ULL >> (64 - bits);
	g_assert(use->mask && use->mask <= width >> use->shift);
	g_assert(!use->when_field[0] || field_size(NULL, use->when_field));

	g_strlcpy(table->map->name, use->field, sizeof(table->map->name));
	map = lkvm_enum_set_adopt(context, table->map);
	g_assert(lkvm_enum_set_find(context, map->name) == map);
	g_assert(map->nr_rows && map->nr_rows <= LKVM_ENUM_MAX_ROWS);
	for (const struct lkvm_enum_row *row = map->rows; row < map->rows + map->nr_rows; row++) {
		g_assert(row->id <= width && lkvm_enum_map_lookup(map, row->id) == row->symbol);
		g_assert(row->symbol[0] && strlen(row->symbol) < LKVM_ENUM_SYMBOL_SIZE);
	}
	return lkvm_enum_set_add_use(context, use);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *whole = g_strndup(size ? (const char *)data : "", size);
	/* No room after the first NUL, so that the sanitizer sees a read past it. */
	g_autofree char *format = g_strdup(whole);
	struct lkvm_enum_set set = { 0 };
	const struct lkvm_print_fmt_visitor visitor = { field_size, check_table, &set };

	g_assert(lkvm_print_fmt_scan(format, &visitor) >= 0);
	lkvm_enum_set_deinit(&set);
	return 0;
}
