/* SPDX-License-Identifier: GPL-2.0-only */
/* Tables of names, and which bits of which event's field each one names. */
#ifndef LTTNG_KVM_TABLES_ENUM_MAP_H
#define LTTNG_KVM_TABLES_ENUM_MAP_H

#include "tables/platform.h"

/* Sizes include the terminator. */
#define TRACE_ENUM_NAME_SIZE 64
#define TRACE_ENUM_SYMBOL_SIZE 128
#define TRACE_ENUM_MAX_ROWS 4096

struct trace_enum_row {
	u64 id;
	char *symbol;
};

struct trace_enum_map {
	struct trace_enum_map *next;
	char name[TRACE_ENUM_NAME_SIZE];
	unsigned int nr_rows;
	struct trace_enum_row *rows;
};

/* `map` names (field >> shift) & mask of `event`, when `when_field` equals `when_value`. */
struct trace_enum_use {
	struct trace_enum_use *next;
	const char *event;
	char field[TRACE_ENUM_NAME_SIZE];
	char part[TRACE_ENUM_NAME_SIZE];
	const struct trace_enum_map *map; /* NULL: a plain number */
	unsigned int shift;
	u64 mask;
	bool is_from_headers; /* and not from the running kernel */
	bool is_flags;
	char when_field[TRACE_ENUM_NAME_SIZE]; /* empty: always */
	u64 when_value;
};

/* A zeroed set is empty. */
struct trace_enum_set {
	struct trace_enum_map *maps;
	struct trace_enum_use *uses;
};

struct trace_enum_map *trace_enum_map_create(const char *name);
void trace_enum_map_destroy(struct trace_enum_map *map);
/* The first symbol given to an id stays, as in the kernel's own lookup. */
int trace_enum_map_add(struct trace_enum_map *map, u64 id, const char *symbol);
const char *trace_enum_map_lookup(const struct trace_enum_map *map, u64 id);

/* Adds an empty map, which the set owns. NULL if memory is short. */
struct trace_enum_map *trace_enum_set_new_map(struct trace_enum_set *set, const char *name);
/*
 * Takes over `map`, and returns it, or the set's map of the same name and rows. With other rows, a
 * name that is taken gets a number after it.
 */
struct trace_enum_map *trace_enum_set_adopt(struct trace_enum_set *set, struct trace_enum_map *map);
const struct trace_enum_map *trace_enum_set_find(const struct trace_enum_set *set,
						 const char *name);
/* Copies `use`, but not its event's name, which must outlive the set. */
int trace_enum_set_add_use(struct trace_enum_set *set, const struct trace_enum_use *use);
void trace_enum_set_deinit(struct trace_enum_set *set);

#endif
