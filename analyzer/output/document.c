// SPDX-License-Identifier: GPL-2.0-only
/* Building and reading the JSON documents that analyses yield. */
#include "output/output.h"

#include "schema.h"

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

void put_real(json_object *object, const char *key, double value)
{
	char text[G_ASCII_DTOSTR_BUF_SIZE];

	json_object_object_add(object, key,
			       json_object_new_double_s(
				       value, g_ascii_formatd(text, sizeof(text), "%.3f", value)));
}

void put_bool(json_object *object, const char *key, bool value)
{
	json_object_object_add(object, key, json_object_new_boolean(value));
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

uint64_t get_uint(json_object *object, const char *key)
{
	return json_object_get_uint64(json_object_object_get(object, key));
}

const char *get_text(json_object *object, const char *key)
{
	return json_object_get_string(json_object_object_get(object, key));
}

static int by_begin(const void *left, const void *right)
{
	uint64_t a = get_uint(*(json_object *const *)left, "begin_ns"),
		 b = get_uint(*(json_object *const *)right, "begin_ns");

	return (a > b) - (a < b);
}

json_object *document_loss(const struct loss *loss)
{
	static const char *const kinds[] = {
		[LOSS_EVENTS] = "events",
		[LOSS_PACKETS] = "packets",
		[LOSS_DAMAGE] = "damaged",
		[LOSS_GAP] = "gaps",
	};
	json_object *lost = json_object_new_object(), *ranges;

	put_uint(lost, "events", loss->events);
	put_uint(lost, "packets", loss->packets);
	if (!loss->ranges->len && !loss->gaps)
		return lost;
	put_uint(lost, "gaps", loss->gaps);
	put_uint(lost, "damaged", loss->damaged);
	ranges = put_array(lost, "ranges");
	for (unsigned int i = 0; i < loss->ranges->len; i++) {
		const struct loss_range *range = &g_array_index(loss->ranges, struct loss_range, i);
		json_object *row = append_object(ranges);

		put_text(row, "kind", kinds[range->kind]);
		put_uint(row, "count", range->count);
		put_int(row, "begin_ns", range->begin);
		put_int(row, "end_ns", range->end);
	}
	json_object_array_sort(ranges, by_begin);
	return lost;
}

json_object *document_create(const struct loss *loss)
{
	json_object *document = json_object_new_object();

	put_int(document, "schema", SCHEMA_VERSION);
	json_object_object_add(document, "lost", document_loss(loss));
	put_array(document, "rows");
	return document;
}

json_object *document_rows(json_object *document)
{
	return json_object_object_get(document, "rows");
}

bool rows_have(json_object *rows, const char *key)
{
	for (size_t i = 0; i < json_object_array_length(rows); i++)
		if (json_object_object_get(json_object_array_get_idx(rows, i), key))
			return true;
	return false;
}
