// SPDX-License-Identifier: GPL-2.0-only
#include "lami/protocol.h"

#include "base/text.h"

#define LOSS_TABLE "lost"

static const struct column loss_columns[] = {
	{ "events", "Discarded events", COLUMN_NUMBER },
	{ "packets", "Missing packets", COLUMN_NUMBER },
	{ "gaps", "Recording gaps", COLUMN_NUMBER },
	{ "damaged", "Damaged files", COLUMN_NUMBER },
	{},
};

static const char *class_of(enum column_type type)
{
	switch (type) {
	case COLUMN_TEXT:
		return "string";
	case COLUMN_DURATION:
		return "duration";
	case COLUMN_TIME:
		return "timestamp";
	default:
		return "number";
	}
}

static json_object *put_object(json_object *object, const char *key)
{
	json_object *member = json_object_new_object();

	json_object_object_add(object, key, member);
	return member;
}

static void put_table_class(json_object *classes, const char *name, const char *title,
			    const struct column *columns)
{
	json_object *class = put_object(classes, name), *descriptions;

	put_text(class, "title", title);
	descriptions = put_array(class, "column-descriptions");
	for (const struct column *column = columns; column->key; column++) {
		json_object *description = append_object(descriptions);

		put_text(description, "title", column->title);
		put_text(description, "class", class_of(column->type));
	}
}

json_object *lami_metadata(const struct lami_analysis *analysis)
{
	json_object *metadata = json_object_new_object();
	json_object *protocol = put_object(metadata, "mi-version");
	json_object *version = put_object(metadata, "version");
	json_object *classes = put_object(metadata, "table-classes");
	char *rest;

	put_int(protocol, "major", LAMI_MAJOR);
	put_int(protocol, "minor", LAMI_MINOR);
	put_uint(version, "major", g_ascii_strtoull(VERSION, &rest, 10));
	put_uint(version, "minor", g_ascii_strtoull(rest + !!*rest, &rest, 10));
	put_uint(version, "patch", g_ascii_strtoull(rest + !!*rest, &rest, 10));
	put_text(metadata, "title", analysis->title);
	put_table_class(classes, analysis->name, analysis->title, analysis->columns);
	put_table_class(classes, LOSS_TABLE, "The trace is incomplete", loss_columns);
	return metadata;
}

static json_object *classed(const char *class, json_object *value)
{
	json_object *cell = json_object_new_object();

	put_text(cell, "class", class);
	json_object_object_add(cell, "value", value);
	return cell;
}

/* NULL is an empty cell. */
static json_object *cell_of(json_object *row, const struct column *column)
{
	json_object *value = json_object_object_get(row, column->key);
	json_object *timed = json_object_object_get(row, "timed");

	if (!value || (column->type == COLUMN_DURATION && timed && !json_object_get_int64(timed)))
		return NULL;
	if (column->type == COLUMN_DURATION || column->type == COLUMN_TIME)
		return classed(class_of(column->type), json_object_get(value));
	return json_object_get(value);
}

static void append_row(json_object *data, json_object *row, const struct column *columns)
{
	json_object *cells = json_object_new_array();

	for (const struct column *column = columns; column->key; column++)
		json_object_array_add(cells, cell_of(row, column));
	json_object_array_add(data, cells);
}

/* Returns its empty data. */
static json_object *append_table(json_object *tables, const char *class, const struct model *model)
{
	json_object *table = append_object(tables), *range = put_object(table, "time-range");

	put_text(table, "class", class);
	put_text(range, "class", "time-range");
	json_object_object_add(range, "begin",
			       classed("timestamp", json_object_new_int64(model->begin)));
	json_object_object_add(
		range, "end",
		classed("timestamp", json_object_new_int64(MAX(model->end, model->begin))));
	return put_array(table, "data");
}

json_object *lami_results(const struct lami_analysis *analysis, json_object *document,
			  const struct model *model, size_t limit)
{
	json_object *results = json_object_new_object(), *tables = put_array(results, "results");
	json_object *data = append_table(tables, analysis->name, model);
	json_object *rows = document_rows(document);
	json_object *lost = json_object_object_get(document, "lost");

	for (size_t i = 0; i < json_object_array_length(rows) && i < limit; i++)
		append_row(data, json_object_array_get_idx(rows, i), analysis->columns);
	if (json_object_object_get(lost, "ranges"))
		append_row(append_table(tables, LOSS_TABLE, model), lost, loss_columns);
	return results;
}

json_object *lami_error(const char *message)
{
	g_autofree char *safe = text_safe(message);
	json_object *error = json_object_new_object();

	put_text(error, "error-message", safe);
	return error;
}
