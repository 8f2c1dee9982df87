// SPDX-License-Identifier: GPL-2.0-only
#include "tables/enum_map.h"

#define ROWS_PER_STEP 32

struct lkvm_enum_map *lkvm_enum_map_create(const char *name)
{
	struct lkvm_enum_map *map = lkvm_table_zalloc(sizeof(*map));

	if (map)
		snprintf(map->name, sizeof(map->name), "%s", name);
	return map;
}

void lkvm_enum_map_destroy(struct lkvm_enum_map *map)
{
	unsigned int i;

	if (!map)
		return;
	for (i = 0; i < map->nr_rows; i++)
		lkvm_table_free(map->rows[i].symbol);
	lkvm_table_free(map->rows);
	lkvm_table_free(map);
}

const char *lkvm_enum_map_lookup(const struct lkvm_enum_map *map, u64 id)
{
	unsigned int i;

	for (i = 0; i < map->nr_rows; i++)
		if (map->rows[i].id == id)
			return map->rows[i].symbol;
	return NULL;
}

int lkvm_enum_map_add(struct lkvm_enum_map *map, u64 id, const char *symbol)
{
	struct lkvm_enum_row *rows = map->rows;

	if (lkvm_enum_map_lookup(map, id))
		return 0;
	if (map->nr_rows == LKVM_ENUM_MAX_ROWS || strlen(symbol) >= LKVM_ENUM_SYMBOL_SIZE)
		return -E2BIG;
	if (map->nr_rows % ROWS_PER_STEP == 0) {
		rows = lkvm_table_realloc(rows, (map->nr_rows + ROWS_PER_STEP) * sizeof(*rows));
		if (!rows)
			return -ENOMEM;
		map->rows = rows;
	}
	rows[map->nr_rows].id = id;
	rows[map->nr_rows].symbol = lkvm_table_strdup(symbol);
	if (!rows[map->nr_rows].symbol)
		return -ENOMEM;
	map->nr_rows++;
	return 0;
}

int lkvm_enum_map_add_rows(struct lkvm_enum_map *map, const struct lkvm_enum_row *rows,
			   unsigned int nr_rows)
{
	unsigned int i;
	int error = 0;

	for (i = 0; !error && i < nr_rows; i++)
		error = lkvm_enum_map_add(map, rows[i].id, rows[i].symbol);
	return error;
}

const struct lkvm_enum_map *lkvm_enum_set_find(const struct lkvm_enum_set *set, const char *name)
{
	const struct lkvm_enum_map *map;

	for (map = set->maps; map; map = map->next)
		if (!strcmp(map->name, name))
			return map;
	return NULL;
}

static bool lkvm_enum_same_rows(const struct lkvm_enum_map *a, const struct lkvm_enum_map *b)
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

struct lkvm_enum_map *lkvm_enum_set_adopt(struct lkvm_enum_set *set, struct lkvm_enum_map *map)
{
	const size_t room = sizeof("_4294967295");
	size_t stem = strnlen(map->name, sizeof(map->name) - room);
	struct lkvm_enum_map **link;
	unsigned int number = 2;

	for (link = &set->maps; *link; link = &(*link)->next) {
		if (!strcmp((*link)->name, map->name) && lkvm_enum_same_rows(*link, map)) {
			lkvm_enum_map_destroy(map);
			return *link;
		}
	}
	while (lkvm_enum_set_find(set, map->name))
		snprintf(map->name + stem, room, "_%u", number++);
	*link = map;
	return map;
}

struct lkvm_enum_map *lkvm_enum_set_new_map(struct lkvm_enum_set *set, const char *name)
{
	struct lkvm_enum_map *map = lkvm_enum_map_create(name);

	return map ? lkvm_enum_set_adopt(set, map) : NULL;
}

int lkvm_enum_set_add_use(struct lkvm_enum_set *set, const struct lkvm_enum_use *use)
{
	struct lkvm_enum_use *copy = lkvm_table_zalloc(sizeof(*copy));
	struct lkvm_enum_use **link = &set->uses;

	if (!copy)
		return -ENOMEM;
	*copy = *use;
	copy->next = NULL;
	while (*link)
		link = &(*link)->next;
	*link = copy;
	return 0;
}

void lkvm_enum_set_deinit(struct lkvm_enum_set *set)
{
	while (set->uses) {
		struct lkvm_enum_use *use = set->uses;

		set->uses = use->next;
		lkvm_table_free(use);
	}
	while (set->maps) {
		struct lkvm_enum_map *map = set->maps;

		set->maps = map->next;
		lkvm_enum_map_destroy(map);
	}
}
