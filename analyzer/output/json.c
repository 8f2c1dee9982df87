// SPDX-License-Identifier: GPL-2.0-only
#include "output/json.h"

#include <string.h>

#include "base/error.h"

#define PRETTY (JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE)

static json_object *from_texts(const GPtrArray *texts)
{
	json_object *array = json_object_new_array_ext(1);

	for (unsigned int i = 0; i < texts->len; i++)
		json_object_array_add(array, json_object_new_string(texts->pdata[i]));
	return array;
}

json_object *json_from_cell(const struct column *column, const void *row)
{
	struct cell cell = cell_get(column, row);
	g_autofree char *text = NULL;

	switch (cell.kind) {
	case CELL_BOOL:
		return json_object_new_boolean(!!cell.natural);
	case CELL_INT:
		return json_object_new_int64(cell.integer);
	case CELL_UINT:
		if (column->unit != UNIT_HEX)
			return json_object_new_uint64(cell.natural);
		text = cell_plain_text(column, row);
		return json_object_new_string(text);
	case CELL_REAL:
		text = cell_plain_text(column, row);
		return json_object_new_double_s(cell.real, text);
	case CELL_TEXT:
		return json_object_new_string(cell.text);
	case CELL_TEXTS:
		return from_texts(cell.texts);
	case CELL_ROWS:
		return json_from_rows(cell.rows, column->columns);
	case CELL_STRUCT:
		return json_from_struct(cell.nested, column->columns);
	default:
		return NULL;
	}
}

json_object *json_from_struct(const void *data, const struct column *columns)
{
	json_object *object = json_object_new_object();

	for (const struct column *column = columns; column->key; column++)
		if (column->shape != SHAPE_FLAT && cell_get(column, data).kind != CELL_ABSENT)
			json_object_object_add(object, column->key, json_from_cell(column, data));
	return object;
}

json_object *json_from_rows(const GArray *rows, const struct column *columns)
{
	json_object *array = json_object_new_array_ext(1);

	for (unsigned int i = 0; i < rows->len; i++)
		json_object_array_add(array, json_from_struct(row_at(rows, i), columns));
	return array;
}

json_object *json_add_warnings(json_object *object)
{
	g_autoptr(GPtrArray) warnings = warnings_take();

	json_object_object_add(object, "warnings", from_texts(warnings));
	return object;
}

static void write_and_free(FILE *out, json_object *object, int flags)
{
	fprintf(out, "%s\n", json_object_to_json_string_ext(object, flags));
	json_object_put(object);
}

void json_write(FILE *out, json_object *object)
{
	write_and_free(out, object, PRETTY);
}

/* Writes and frees a value that is nested this deep. */
static void write_nested(FILE *out, json_object *value, int depth)
{
	const char *text = json_object_to_json_string_ext(value, PRETTY), *end;

	for (; (end = strchr(text, '\n')); text = end + 1)
		fprintf(out, "%.*s\n%*s", (int)(end - text), text, 2 * depth, "");
	fputs(text, out);
	json_object_put(value);
}

static void write_rows(FILE *out, const GArray *rows, const struct column *columns)
{
	fputc('[', out);
	for (unsigned int i = 0; i < rows->len; i++) {
		fputs(i ? ",\n    " : "\n    ", out);
		write_nested(out, json_from_struct(row_at(rows, i), columns), 2);
	}
	fputs("\n  ]", out);
}

void json_write_document(FILE *out, const void *data, const struct column *members)
{
	g_autoptr(GPtrArray) warnings = warnings_take();

	fputs("{\n", out);
	for (const struct column *member = members; member->key; member++) {
		struct cell cell = cell_get(member, data);

		if (member->shape == SHAPE_FLAT || cell.kind == CELL_ABSENT)
			continue;
		fprintf(out, "  \"%s\": ", member->key);
		if (cell.kind == CELL_ROWS)
			write_rows(out, cell.rows, member->columns);
		else
			write_nested(out, json_from_cell(member, data), 1);
		fputs(",\n", out);
	}
	fputs("  \"warnings\": ", out);
	write_nested(out, from_texts(warnings), 1);
	fputs("\n}\n", out);
}

void json_write_line(FILE *out, json_object *object)
{
	write_and_free(out, object, JSON_C_TO_STRING_PLAIN);
}

void put_text(json_object *object, const char *key, const char *text)
{
	json_object_object_add(object, key, text ? json_object_new_string(text) : NULL);
}

void put_int(json_object *object, const char *key, int64_t value)
{
	json_object_object_add(object, key, json_object_new_int64(value));
}

void put_uint(json_object *object, const char *key, uint64_t value)
{
	json_object_object_add(object, key, json_object_new_uint64(value));
}

json_object *put_object(json_object *object, const char *key)
{
	json_object *member = json_object_new_object();

	json_object_object_add(object, key, member);
	return member;
}

json_object *put_array(json_object *object, const char *key)
{
	json_object *array = json_object_new_array_ext(1);

	json_object_object_add(object, key, array);
	return array;
}

json_object *append_object(json_object *array)
{
	json_object *object = json_object_new_object();

	json_object_array_add(array, object);
	return object;
}
