/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * An analysis yields a JSON document with "schema", "lost" and "rows", all its text safe text.
 * Text and CSV are views of those rows, through a list of columns.
 */
#ifndef LTTNG_KVM_OUTPUT_OUTPUT_H
#define LTTNG_KVM_OUTPUT_OUTPUT_H

#include <json.h>
#include <stdio.h>

#include "trace/loss.h"

enum format {
	FORMAT_TEXT,
	FORMAT_JSON,
	FORMAT_CSV,
};

extern const char *const format_names[];

enum column_type {
	COLUMN_TEXT,
	COLUMN_NUMBER,
	COLUMN_DURATION,
	COLUMN_PERCENT,
	COLUMN_RATE,
	COLUMN_CHANGE, /* a percentage with a sign */
	COLUMN_TIME,
};

/* A list of them ends with {}. A column that no row has is left out. */
struct column {
	const char *key;
	const char *title; /* NULL: only in CSV */
	enum column_type type;
};

/* {"schema": 1, "lost": {"events", "packets"}, "rows": []}; any loss adds gaps, damaged and ranges.
 */
json_object *document_create(const struct loss *loss);
json_object *document_rows(json_object *document);
json_object *document_loss(const struct loss *loss);

void put_text(json_object *object, const char *key, const char *text); /* NULL is null */
void put_int(json_object *object, const char *key, int64_t value);
void put_uint(json_object *object, const char *key, uint64_t value);
void put_real(json_object *object, const char *key, double value);
void put_bool(json_object *object, const char *key, bool value);
/* These add an empty one, and return it. */
json_object *put_array(json_object *object, const char *key);
json_object *append_object(json_object *array);
/* 0 or NULL if it is missing. */
uint64_t get_uint(json_object *object, const char *key);
const char *get_text(json_object *object, const char *key);

/* Whether any row has a value for this key. */
bool rows_have(json_object *rows, const char *key);

void output_json(FILE *out, json_object *document);
/* Each row also gets the document's lost_events and lost_packets. */
void output_csv(FILE *out, json_object *document, const struct column *columns);
void output_table(FILE *out, json_object *rows, const struct column *columns);
void output_heading(FILE *out, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* A document's "lost", in words. */
void output_loss(FILE *out, json_object *lost);
/* To standard output, in any format. Text is `text`'s work or a plain table, and then the loss. */
void output_document(json_object *document, enum format format, const struct column *columns,
		     void (*text)(json_object *document));

#endif
