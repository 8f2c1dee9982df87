/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A column describes one member of a C struct, so that any format can write that struct:
 *
 *	static const struct column columns[] = {
 *		{ MEMBER(struct row, name), "NAME", UNIT_TEXT },
 *		{ MEMBER(struct row, total_ns), "TIME", UNIT_DURATION },
 *		{},
 *	};
 *
 * The compiler supplies the member's type, so a wrong name or an unsupported type doesn't build.
 * Text must be safe text.
 */
#ifndef LTTNG_KVM_OUTPUT_COLUMN_H
#define LTTNG_KVM_OUTPUT_COLUMN_H

#include <glib.h>
#include <stddef.h>

#include "base/optional.h"

enum storage {
	STORAGE_NONE,
	STORAGE_BOOL,
	STORAGE_INT32,
	STORAGE_UINT32,
	STORAGE_INT64,
	STORAGE_UINT64,
	STORAGE_DOUBLE,
	STORAGE_OPTIONAL_INT,
	STORAGE_OPTIONAL_UINT,
	STORAGE_OPTIONAL_REAL,
	STORAGE_TEXT, /* NULL is unknown */
	STORAGE_TEXTS, /* a GPtrArray of text */
	STORAGE_ROWS, /* a GArray of structs */
	STORAGE_STRUCT,
};

struct member {
	enum storage storage;
	size_t offset;
};

/* How a value is shown to people. JSON and CSV have the plain value, except for UNIT_HEX. */
enum unit {
	UNIT_TEXT,
	UNIT_NUMBER,
	UNIT_HEX, /* the text "0x1f", in every format */
	UNIT_DURATION,
	UNIT_TIME,
	UNIT_PERCENT,
	UNIT_CHANGE, /* a percentage with a sign */
	UNIT_RATE,
};

/* For the few columns that differ between formats that nest, such as JSON, and flat tables. */
enum shape {
	SHAPE_ANY,
	SHAPE_NESTED,
	SHAPE_FLAT,
};

/* A list of them ends with {}. */
struct column {
	const char *key; /* in JSON and CSV */
	struct member member;
	const char *title; /* in a table for people, which leaves out a column with none */
	enum unit unit;
	enum shape shape;
	int spare; /* a table for people may leave it out to fit; the highest goes first */
	bool appended; /* in CSV it follows the repeated columns, which were released before it */
	struct member condition; /* see ONLY_IF() */
	struct member known; /* see KNOWN_IF() */
	const struct column *columns; /* of a nested struct, or of nested rows */
};

/* clang-format off */
#define LOCATE(type, name) { \
	_Generic(&((type *)NULL)->name, \
		 bool *: STORAGE_BOOL, \
		 int32_t *: STORAGE_INT32, \
		 uint32_t *: STORAGE_UINT32, \
		 int64_t *: STORAGE_INT64, \
		 uint64_t *: STORAGE_UINT64, \
		 double *: STORAGE_DOUBLE, \
		 struct optional_int *: STORAGE_OPTIONAL_INT, \
		 struct optional_uint *: STORAGE_OPTIONAL_UINT, \
		 struct optional_real *: STORAGE_OPTIONAL_REAL, \
		 char **: STORAGE_TEXT, \
		 const char **: STORAGE_TEXT, \
		 GPtrArray **: STORAGE_TEXTS, \
		 GArray **: STORAGE_ROWS), \
	offsetof(type, name) }

#define MEMBER_AS(key_name, type, name) .key = key_name, .member = LOCATE(type, name)
/* The key is the member's name. */
#define MEMBER(type, name) MEMBER_AS(#name, type, name)
#define STRUCT_AS(key_name, type, name, its_columns) \
	.key = key_name, .member = { STORAGE_STRUCT, offsetof(type, name) }, \
	.columns = its_columns, .shape = SHAPE_NESTED
#define ROWS_AS(key_name, type, name, their_columns) \
	MEMBER_AS(key_name, type, name), .columns = their_columns, .shape = SHAPE_NESTED
/* A row has this column only if that member of the row is not false, 0 or NULL. */
#define ONLY_IF(type, name) .condition = LOCATE(type, name)
/* Likewise, but the row keeps the column, and its value is unknown. */
#define KNOWN_IF(type, name) .known = LOCATE(type, name)
/* clang-format on */

/* One row's value in one column. */
struct cell {
	enum {
		CELL_ABSENT, /* the row has no such column */
		CELL_UNKNOWN,
		CELL_BOOL,
		CELL_INT,
		CELL_UINT,
		CELL_REAL,
		CELL_TEXT,
		CELL_TEXTS,
		CELL_ROWS,
		CELL_STRUCT,
	} kind;
	union {
		int64_t integer;
		uint64_t natural; /* CELL_UINT and CELL_BOOL */
		double real;
		const char *text;
		const GPtrArray *texts;
		const GArray *rows;
		const void *nested;
	};
};

struct cell cell_get(const struct column *column, const void *row);
bool cell_is_known(struct cell cell);
/* 0 if it is not a number. */
double cell_number(struct cell cell);
/* These return new text. The first is for programs, and empty if unknown. */
char *cell_plain_text(const struct column *column, const void *row);
char *cell_display_text(const struct column *column, const void *row);

const void *row_at(const GArray *rows, unsigned int index);
/* Whether any of the rows has a known value in this column. */
bool column_has_values(const struct column *column, const GArray *rows);

#endif
