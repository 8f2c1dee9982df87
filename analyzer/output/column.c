// SPDX-License-Identifier: GPL-2.0-only
#include "output/column.h"

#include <inttypes.h>

#include "base/times.h"

#define CELL(its_kind, field, value) ((struct cell){ .kind = its_kind, .field = (value) })

static struct cell unknown_unless(bool known, struct cell cell)
{
	return known ? cell : (struct cell){ .kind = CELL_UNKNOWN };
}

static struct cell load(struct member member, const void *row)
{
	const void *at = (const char *)row + member.offset;
	const struct optional_int *integer = at;
	const struct optional_uint *natural = at;
	const struct optional_real *real = at;
	const void *const *pointer = at;

	switch (member.storage) {
	case STORAGE_NONE:
		break;
	case STORAGE_BOOL:
		return CELL(CELL_BOOL, natural, *(const bool *)at);
	case STORAGE_INT32:
		return CELL(CELL_INT, integer, *(const int32_t *)at);
	case STORAGE_UINT32:
		return CELL(CELL_UINT, natural, *(const uint32_t *)at);
	case STORAGE_INT64:
		return CELL(CELL_INT, integer, *(const int64_t *)at);
	case STORAGE_UINT64:
		return CELL(CELL_UINT, natural, *(const uint64_t *)at);
	case STORAGE_DOUBLE:
		return CELL(CELL_REAL, real, *(const double *)at);
	case STORAGE_OPTIONAL_INT:
		return unknown_unless(integer->known, CELL(CELL_INT, integer, integer->value));
	case STORAGE_OPTIONAL_UINT:
		return unknown_unless(natural->known, CELL(CELL_UINT, natural, natural->value));
	case STORAGE_OPTIONAL_REAL:
		return unknown_unless(real->known, CELL(CELL_REAL, real, real->value));
	case STORAGE_TEXT:
		return unknown_unless(*pointer, CELL(CELL_TEXT, text, *pointer));
	case STORAGE_TEXTS:
		return unknown_unless(*pointer, CELL(CELL_TEXTS, texts, *pointer));
	case STORAGE_ROWS:
		return unknown_unless(*pointer, CELL(CELL_ROWS, rows, *pointer));
	case STORAGE_STRUCT:
		return CELL(CELL_STRUCT, nested, at);
	}
	return (struct cell){ .kind = CELL_ABSENT };
}

static bool is_true(struct cell cell)
{
	if (cell.kind >= CELL_BOOL && cell.kind <= CELL_REAL)
		return cell_number(cell) != 0;
	return cell_is_known(cell);
}

struct cell cell_get(const struct column *column, const void *row)
{
	if (column->condition.storage && !is_true(load(column->condition, row)))
		return (struct cell){ .kind = CELL_ABSENT };
	return unknown_unless(!column->known.storage || is_true(load(column->known, row)),
			      load(column->member, row));
}

bool cell_is_known(struct cell cell)
{
	return cell.kind != CELL_ABSENT && cell.kind != CELL_UNKNOWN;
}

double cell_number(struct cell cell)
{
	switch (cell.kind) {
	case CELL_INT:
		return (double)cell.integer;
	case CELL_BOOL:
	case CELL_UINT:
		return (double)cell.natural;
	case CELL_REAL:
		return cell.real;
	default:
		return 0;
	}
}

char *cell_plain_text(const struct column *column, const void *row)
{
	struct cell cell = cell_get(column, row);
	char real[G_ASCII_DTOSTR_BUF_SIZE];

	switch (cell.kind) {
	case CELL_BOOL:
		return g_strdup(cell.natural ? "true" : "false");
	case CELL_INT:
		return g_strdup_printf("%" PRId64, cell.integer);
	case CELL_UINT:
		return g_strdup_printf(column->unit == UNIT_HEX ? "0x%" PRIx64 : "%" PRIu64,
				       cell.natural);
	case CELL_REAL:
		return g_strdup(g_ascii_formatd(real, sizeof(real), "%.3f", cell.real));
	case CELL_TEXT:
		return g_strdup(cell.text);
	default:
		return g_strdup("");
	}
}

char *cell_display_text(const struct column *column, const void *row)
{
	struct cell cell = cell_get(column, row);

	if (!cell_is_known(cell))
		return g_strdup("-");
	switch (column->unit) {
	case UNIT_DURATION:
		return g_strdup(
			duration_text(cell.kind == CELL_INT && cell.integer < 0 ? 0 : cell.natural)
				.text);
	case UNIT_TIME:
		return g_strdup(time_text(cell.integer).text);
	case UNIT_PERCENT:
		return g_strdup_printf("%.1f%%", cell_number(cell));
	case UNIT_CHANGE:
		return g_strdup_printf("%+.1f%%", cell_number(cell));
	case UNIT_RATE:
		return g_strdup_printf("%.1f", cell_number(cell));
	default:
		return cell_plain_text(column, row);
	}
}

const void *row_at(const GArray *rows, unsigned int index)
{
	return rows->data + (size_t)index * g_array_get_element_size((GArray *)rows);
}

bool column_has_values(const struct column *column, const GArray *rows)
{
	for (unsigned int i = 0; i < rows->len; i++)
		if (cell_is_known(cell_get(column, row_at(rows, i))))
			return true;
	return false;
}
