/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * An event as LTTng sees it, described at run time. Its payload is its fields in order, with no
 * padding on any architecture, so that one copy writes it.
 */
#ifndef LTTNG_KVM_PROBES_LTTNG_EVENT_TYPE_H
#define LTTNG_KVM_PROBES_LTTNG_EVENT_TYPE_H

#include "compat/lttng.h"
#include "probes/lttng/proxy.h"
#include "tables/enum_map.h"

#define LKVM_EVENT_MAX_FIELDS 35
#define LKVM_EVENT_NAME_SIZE 64

enum lkvm_field_kind {
	LKVM_FIELD_INTEGER,
	LKVM_FIELD_ENUM,
	LKVM_FIELD_ARRAY,
	LKVM_FIELD_STRING
};

struct lkvm_field_spec {
	const char *name;
	u16 size; /* in bytes: all of an array, 0 for a string */
	u8 kind;
	u8 element_size;
	bool is_signed;
	bool is_hex; /* how readers show it */
};

#define LKVM_INTEGER_FIELD(field, type)                                          \
	{                                                                        \
		.name = field, .size = sizeof(type), .kind = LKVM_FIELD_INTEGER, \
		.is_signed = is_signed_type(type)                                \
	}
#define LKVM_HEX_FIELD(field, type)                                                             \
	{                                                                                       \
		.name = field, .size = sizeof(type), .kind = LKVM_FIELD_INTEGER, .is_hex = true \
	}
#define LKVM_STRING_FIELD(field)                         \
	{                                                \
		.name = field, .kind = LKVM_FIELD_STRING \
	}
#define LKVM_ENUM_FIELD(field, type)                                         \
	{                                                                    \
		.name = field, .size = sizeof(type), .kind = LKVM_FIELD_ENUM \
	}

struct lkvm_event_field {
	struct lkvm_field_spec spec;
	char name[LKVM_EVENT_NAME_SIZE];
	struct lttng_kernel_event_field desc;
	struct lttng_kernel_type_integer integer;
	union {
		struct lttng_kernel_type_string string;
		struct lttng_kernel_type_array array;
		struct lttng_kernel_type_enum enumeration;
	};
};

struct lkvm_event_type {
	struct lkvm_proxy proxy;
	unsigned int nr_fields;
	struct list_head node;
	char name[LKVM_EVENT_NAME_SIZE];
	struct lttng_kernel_event_desc desc;
	struct lttng_kernel_tracepoint_class class;
	const struct lttng_kernel_event_field *field_descs[LKVM_EVENT_MAX_FIELDS];
	struct lkvm_event_field fields[];
};

/* Every type that exists. The list changes only while none of them is registered with LTTng. */
extern struct list_head lkvm_event_types;

/* Copies the names. Returns an error pointer on failure. */
struct lkvm_event_type *lkvm_event_type_create(const char *name,
					       const struct lkvm_field_spec *fields,
					       unsigned int nr_fields);
void lkvm_event_type_destroy(struct lkvm_event_type *type);
const struct lkvm_event_type *lkvm_event_type_find(const char *name);
const struct lkvm_field_spec *lkvm_event_type_field(const struct lkvm_event_type *type,
						    const char *name);
/* Gives the type's LKVM_FIELD_ENUM fields their names. Until then they are plain integers. */
void lkvm_event_type_set_enum(struct lkvm_event_type *type,
			      const struct lttng_kernel_enum_desc *names);

/* `map` is not empty, and outlives the result. Free that with kvfree(). */
struct lttng_kernel_enum_desc *lkvm_enum_desc_create(const struct lkvm_enum_map *map);

#endif
