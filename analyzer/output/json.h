/* SPDX-License-Identifier: GPL-2.0-only */
/* Making JSON. It is the last step of an output: nothing reads these objects back. */
#ifndef LTTNG_KVM_OUTPUT_JSON_H
#define LTTNG_KVM_OUTPUT_JSON_H

#include <json.h>
#include <stdio.h>

#include "output/column.h"

json_object *json_from_struct(const void *data, const struct column *columns);
json_object *json_from_rows(const GArray *rows, const struct column *columns);
/* Adds the key "warnings", from warnings_take(), and returns the object. */
json_object *json_add_warnings(json_object *object);
/* Writes a struct and the warnings. It holds one row at a time, as json-c's take much memory. */
void json_write_document(FILE *out, const void *data, const struct column *members);
/* NULL, which is JSON's null, if the value is absent or unknown. */
json_object *json_from_cell(const struct column *column, const void *row);

/* These write the object and a newline, and free it. The first indents it. */
void json_write(FILE *out, json_object *object);
void json_write_line(FILE *out, json_object *object);

/* For the envelopes of other programs' protocols, which no struct of ours describes. */
void put_text(json_object *object, const char *key, const char *text); /* NULL is null */
void put_int(json_object *object, const char *key, int64_t value);
void put_uint(json_object *object, const char *key, uint64_t value);
/* These add an empty one, and return it. */
json_object *put_object(json_object *object, const char *key);
json_object *put_array(json_object *object, const char *key);
json_object *append_object(json_object *array);

#endif
