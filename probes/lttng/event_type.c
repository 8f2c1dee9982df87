// SPDX-License-Identifier: GPL-2.0-only
#include <linux/mm.h>
#include <linux/module.h>

#include "fault.h"
#include "probes/lttng/event_type.h"

LIST_HEAD(lkvm_event_types);

static void lkvm_event_type_describe_field(struct lkvm_event_field *field,
					   const struct lkvm_field_spec *spec)
{
	field->spec = *spec;
	strscpy(field->name, spec->name, sizeof(field->name));
	field->spec.name = field->name;
	field->desc.name = field->name;

	field->integer.parent.type = lttng_kernel_type_integer;
	field->integer.size = BITS_PER_BYTE * (spec->element_size ?: spec->size);
	field->integer.alignment = BITS_PER_BYTE;
	field->integer.signedness = spec->is_signed;
	field->integer.base = spec->is_hex ? 16 : 10;
	field->desc.type = &field->integer.parent;

	if (spec->kind == LKVM_FIELD_ARRAY) {
		field->array.parent.type = lttng_kernel_type_array;
		field->array.elem_type = &field->integer.parent;
		field->array.length = spec->size / spec->element_size;
		field->desc.type = &field->array.parent;
	} else if (spec->kind == LKVM_FIELD_STRING) {
		field->string.parent.type = lttng_kernel_type_string;
		field->string.encoding = lttng_kernel_string_encoding_UTF8;
		field->desc.type = &field->string.parent;
	}
}

struct lkvm_event_type *lkvm_event_type_create(const char *name,
					       const struct lkvm_field_spec *fields,
					       unsigned int nr_fields)
{
	struct lkvm_event_type *type;
	unsigned int i;
	int error;

	if (nr_fields > LKVM_EVENT_MAX_FIELDS || strlen(name) >= LKVM_EVENT_NAME_SIZE)
		return ERR_PTR(-E2BIG);
	if (lkvm_event_type_find(name))
		return ERR_PTR(-EEXIST);
	type = lkvm_fallible(NULL, kzalloc(struct_size(type, fields, nr_fields), GFP_KERNEL));
	if (!type)
		return ERR_PTR(-ENOMEM);
	error = lkvm_proxy_get(&type->proxy);
	if (error) {
		kfree(type);
		return ERR_PTR(error);
	}
	strscpy(type->name, name, sizeof(type->name));
	type->nr_fields = nr_fields;
	for (i = 0; i < nr_fields; i++) {
		lkvm_event_type_describe_field(&type->fields[i], &fields[i]);
		type->field_descs[i] = &type->fields[i].desc;
	}
	type->class.probe_callback = (void (*)(void))lkvm_proxy_listener;
	type->class.fields = type->field_descs;
	type->class.nr_fields = nr_fields;
	type->desc.event_name = type->name;
	type->desc.event_kname = type->proxy.tracepoint->name;
	type->desc.tp_class = &type->class;
	type->desc.owner = THIS_MODULE;
	list_add_tail(&type->node, &lkvm_event_types);
	return type;
}

void lkvm_event_type_destroy(struct lkvm_event_type *type)
{
	if (IS_ERR_OR_NULL(type))
		return;
	list_del(&type->node);
	lkvm_proxy_put(&type->proxy);
	kfree(type);
}

const struct lkvm_event_type *lkvm_event_type_find(const char *name)
{
	const struct lkvm_event_type *type;

	list_for_each_entry(type, &lkvm_event_types, node)
		if (!strcmp(type->name, name))
			return type;
	return NULL;
}

const struct lkvm_field_spec *lkvm_event_type_field(const struct lkvm_event_type *type,
						    const char *name)
{
	unsigned int i;

	for (i = 0; i < type->nr_fields; i++)
		if (!strcmp(type->fields[i].name, name))
			return &type->fields[i].spec;
	return NULL;
}

void lkvm_event_type_set_enum(struct lkvm_event_type *type,
			      const struct lttng_kernel_enum_desc *names)
{
	unsigned int i;

	for (i = 0; i < type->nr_fields; i++) {
		struct lkvm_event_field *field = &type->fields[i];

		if (field->spec.kind != LKVM_FIELD_ENUM)
			continue;
		field->enumeration.parent.type = lttng_kernel_type_enum;
		field->enumeration.desc = names;
		field->enumeration.container_type = &field->integer.parent;
		field->desc.type = &field->enumeration.parent;
	}
}

struct lttng_kernel_enum_desc *lkvm_enum_desc_create(const struct lkvm_enum_map *map)
{
	const struct lttng_kernel_enum_entry **pointers;
	struct lttng_kernel_enum_entry *entries;
	struct lttng_kernel_enum_desc *desc;
	unsigned int i, count = map->nr_rows;

	/* One block: the descriptor, the entries, LTTng's copy of them, and pointers to them. */
	desc = lkvm_fallible(
		NULL, kvzalloc(sizeof(*desc) + count * (2 * sizeof(*entries) + sizeof(*pointers)),
			       GFP_KERNEL));
	if (!desc)
		return NULL;
	entries = (void *)(desc + 1);
	pointers = (void *)(entries + 2 * count);
	for (i = 0; i < count; i++) {
		entries[i].start.value = map->rows[i].id;
		entries[i].end.value = map->rows[i].id;
		entries[i].string = map->rows[i].symbol;
		pointers[i] = &entries[i];
	}
	desc->name = map->name;
	desc->entries = pointers;
	desc->nr_entries = count;
	lkvm_compat_enum_give_space(desc, entries + count);
	return desc;
}
