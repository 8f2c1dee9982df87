/* SPDX-License-Identifier: GPL-2.0-only */
/* Tables of names, and which bits of which event's field each one names. */
#ifndef LTTNG_KVM_TABLES_ENUM_MAP_H
#define LTTNG_KVM_TABLES_ENUM_MAP_H

#include "tables/platform.h"

/* Sizes include the terminator. */
#define LKVM_ENUM_NAME_SIZE 64
#define LKVM_ENUM_SYMBOL_SIZE 128
#define LKVM_ENUM_MAX_ROWS 4096

/* An array, and its length, as two arguments. */
#define LKVM_ROWS(array) (array), ARRAY_SIZE(array)

struct lkvm_enum_row {
	u64 id;
	char *symbol;
};

struct lkvm_enum_map {
	struct lkvm_enum_map *next;
	char name[LKVM_ENUM_NAME_SIZE];
	unsigned int nr_rows;
	struct lkvm_enum_row *rows;
};

/* `map` names (field >> shift) & mask of `event`, when `when_field` equals `when_value`. */
struct lkvm_enum_use {
	struct lkvm_enum_use *next;
	const char *event;
	char field[LKVM_ENUM_NAME_SIZE];
	char part[LKVM_ENUM_NAME_SIZE];
	const struct lkvm_enum_map *map; /* NULL: a plain number */
	unsigned int shift;
	u64 mask;
	bool is_from_headers; /* and not from the running kernel */
	bool is_flags;
	char when_field[LKVM_ENUM_NAME_SIZE]; /* empty: always */
	u64 when_value;
	/* Optional: whether it holds now, for a field whose meaning follows a setting. */
	bool (*applies)(bool may_read_kvm);
};

/* A zeroed set is empty. */
struct lkvm_enum_set {
	struct lkvm_enum_map *maps;
	struct lkvm_enum_use *uses;
};

struct lkvm_enum_map *lkvm_enum_map_create(const char *name);
void lkvm_enum_map_destroy(struct lkvm_enum_map *map);
/* The first symbol given to an id stays, as in the kernel's own lookup. */
int lkvm_enum_map_add(struct lkvm_enum_map *map, u64 id, const char *symbol);
int lkvm_enum_map_add_rows(struct lkvm_enum_map *map, const struct lkvm_enum_row *rows,
			   unsigned int nr_rows);
const char *lkvm_enum_map_lookup(const struct lkvm_enum_map *map, u64 id);

/* Adds an empty map, which the set owns. NULL if memory is short. */
struct lkvm_enum_map *lkvm_enum_set_new_map(struct lkvm_enum_set *set, const char *name);
/*
 * Takes over `map`, and returns it, or the set's map of the same name and rows. With other rows, a
 * name that is taken gets a number after it.
 */
struct lkvm_enum_map *lkvm_enum_set_adopt(struct lkvm_enum_set *set, struct lkvm_enum_map *map);
const struct lkvm_enum_map *lkvm_enum_set_find(const struct lkvm_enum_set *set, const char *name);
/* Copies `use`, but not its event's name, which must outlive the set. */
int lkvm_enum_set_add_use(struct lkvm_enum_set *set, const struct lkvm_enum_use *use);
void lkvm_enum_set_deinit(struct lkvm_enum_set *set);

#endif
