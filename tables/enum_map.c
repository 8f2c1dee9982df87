// SPDX-License-Identifier: GPL-2.0-only
#include "tables/enum_map.h"

#define ROWS_PER_STEP 32

struct trace_enum_map *trace_enum_map_create(const char *name)
{
	struct trace_enum_map *map = table_zalloc(sizeof(*map));

	if (map)
		snprintf(map->name, sizeof(map->name), "%s", name);
	return map;
}

void trace_enum_map_destroy(struct trace_enum_map *map)
{
	unsigned int i;

	if (!map)
		return;
	for (i = 0; i < map->nr_rows; i++)
		table_free(map->rows[i].symbol);
	table_free(map->rows);
	table_free(map);
}

const char *trace_enum_map_lookup(const struct trace_enum_map *map, u64 id)
{
	unsigned int i;

	for (i = 0; i < map->nr_rows; i++)
		if (map->rows[i].id == id)
			return map->rows[i].symbol;
	return NULL;
}

int trace_enum_map_add(struct trace_enum_map *map, u64 id, const char *symbol)
{
	struct trace_enum_row *rows = map->rows;

	if (trace_enum_map_lookup(map, id))
		return 0;
	if (map->nr_rows == TRACE_ENUM_MAX_ROWS || strlen(symbol) >= TRACE_ENUM_SYMBOL_SIZE)
		return -E2BIG;
	if (map->nr_rows % ROWS_PER_STEP == 0) {
		rows = table_realloc(rows, (map->nr_rows + ROWS_PER_STEP) * sizeof(*rows));
		if (!rows)
			return -ENOMEM;
		map->rows = rows;
	}
	rows[map->nr_rows].id = id;
	rows[map->nr_rows].symbol = table_strdup(symbol);
	if (!rows[map->nr_rows].symbol)
		return -ENOMEM;
	map->nr_rows++;
	return 0;
}

const struct trace_enum_map *trace_enum_set_find(const struct trace_enum_set *set, const char *name)
{
	const struct trace_enum_map *map;

	for (map = set->maps; map; map = map->next)
		if (!strcmp(map->name, name))
			return map;
	return NULL;
}

static bool same_rows(const struct trace_enum_map *a, const struct trace_enum_map *b)
{
	unsigned int i;

	if (a->nr_rows != b->nr_rows)
		return false;
	for (i = 0; i < a->nr_rows; i++)
		if (a->rows[i].id != b->rows[i].id ||
		    strcmp(a->rows[i].symbol, b->rows[i].symbol) != 0)
			return false;
	return true;
}

struct trace_enum_map *trace_enum_set_adopt(struct trace_enum_set *set, struct trace_enum_map *map)
{
	const size_t room = sizeof("_4294967295");
	size_t stem = strnlen(map->name, sizeof(map->name) - room);
	struct trace_enum_map **link;
	unsigned int number = 2;

	for (link = &set->maps; *link; link = &(*link)->next) {
		if (!strcmp((*link)->name, map->name) && same_rows(*link, map)) {
			trace_enum_map_destroy(map);
			return *link;
		}
	}
	while (trace_enum_set_find(set, map->name))
		snprintf(map->name + stem, room, "_%u", number++);
	*link = map;
	return map;
}

struct trace_enum_map *trace_enum_set_new_map(struct trace_enum_set *set, const char *name)
{
	struct trace_enum_map *map = trace_enum_map_create(name);

	return map ? trace_enum_set_adopt(set, map) : NULL;
}

int trace_enum_set_add_use(struct trace_enum_set *set, const struct trace_enum_use *use)
{
	struct trace_enum_use *copy = table_zalloc(sizeof(*copy));
	struct trace_enum_use **link = &set->uses;

	if (!copy)
		return -ENOMEM;
	*copy = *use;
	copy->next = NULL;
	while (*link)
		link = &(*link)->next;
	*link = copy;
	return 0;
}

void trace_enum_set_deinit(struct trace_enum_set *set)
{
	while (set->uses) {
		struct trace_enum_use *use = set->uses;

		set->uses = use->next;
		table_free(use);
	}
	while (set->maps) {
		struct trace_enum_map *map = set->maps;

		set->maps = map->next;
		trace_enum_map_destroy(map);
	}
}
