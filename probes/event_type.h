/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * An event as LTTng sees it, described at run time. Its payload is its fields in order, with no
 * padding on any architecture, so that one copy writes it.
 */
#ifndef LTTNG_KVM_PROBES_EVENT_TYPE_H
#define LTTNG_KVM_PROBES_EVENT_TYPE_H

#include "compat/lttng.h"
#include "probes/outlet.h"
#include "tables/enum_map.h"

#define EVENT_MAX_FIELDS 32
#define EVENT_NAME_SIZE 64

enum field_kind {
	FIELD_INTEGER,
	FIELD_REASON,
	FIELD_ARRAY,
	FIELD_STRING
};

struct field_spec {
	const char *name;
	u16 size; /* in bytes: all of an array, 0 for a string */
	u8 kind;
	u8 element_size;
	bool is_signed;
};

#define INTEGER_FIELD(field, type)                                          \
	{                                                                   \
		.name = field, .size = sizeof(type), .kind = FIELD_INTEGER, \
		.is_signed = is_signed_type(type)                           \
	}
#define STRING_FIELD(field)                         \
	{                                           \
		.name = field, .kind = FIELD_STRING \
	}
#define REASON_FIELD                                                                   \
	{                                                                              \
		.name = SCHEMA_FIELD_REASON, .size = sizeof(u32), .kind = FIELD_REASON \
	}

struct event_field {
	struct field_spec spec;
	char name[EVENT_NAME_SIZE];
	struct lttng_kernel_event_field desc;
	struct lttng_kernel_type_integer integer;
	union {
		struct lttng_kernel_type_string string;
		struct lttng_kernel_type_array array;
		struct lttng_kernel_type_enum enumeration;
	};
};

struct event_type {
	struct outlet outlet;
	unsigned int nr_fields;
	struct list_head node;
	char name[EVENT_NAME_SIZE];
	struct lttng_kernel_event_desc desc;
	struct lttng_kernel_tracepoint_class class;
	const struct lttng_kernel_event_field *field_descs[EVENT_MAX_FIELDS];
	struct event_field fields[];
};

/* Every type that exists. It changes only while LTTng knows none of them. */
extern struct list_head event_types;

/* Copies the names. Returns an error pointer on failure. */
struct event_type *event_type_create(const char *name, const struct field_spec *fields,
				     unsigned int nr_fields);
void event_type_destroy(struct event_type *type);
const struct event_type *event_type_find(const char *name);
const struct field_spec *event_type_field(const struct event_type *type, const char *name);
/* Makes the type's FIELD_REASON an enumeration. Until then it is a plain integer. */
void event_type_name_reasons(struct event_type *type, const struct lttng_kernel_enum_desc *names);

/* `map` is not empty, and outlives the result. Free that with kvfree(). */
struct lttng_kernel_enum_desc *event_enumeration_create(const struct trace_enum_map *map);

#endif
