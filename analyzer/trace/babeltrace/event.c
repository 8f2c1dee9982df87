// SPDX-License-Identifier: GPL-2.0-only
#include "trace/babeltrace/event.h"

#include "base/text.h"

static bool class_is(const bt_field_class *class, bt_field_class_type type)
{
	return bt_field_class_type_is(bt_field_class_get_type(class), type);
}

static char *safe_name(const char *name)
{
	g_autofree char *cut = g_strndup(name ? name : "", MAX_NAME_LENGTH);

	return text_safe(cut);
}

static void add_signed_labels(GArray *labels, const bt_field_class *class, uint64_t i)
{
	const bt_field_class_enumeration_signed_mapping *mapping =
		bt_field_class_enumeration_signed_borrow_mapping_by_index_const(class, i);
	const bt_integer_range_set_signed *set =
		bt_field_class_enumeration_signed_mapping_borrow_ranges_const(mapping);
	const char *name = bt_field_class_enumeration_mapping_get_label(
		bt_field_class_enumeration_signed_mapping_as_mapping_const(mapping));

	for (uint64_t r = 0; r < bt_integer_range_set_get_range_count(
					 bt_integer_range_set_signed_as_range_set_const(set));
	     r++) {
		const bt_integer_range_signed *range =
			bt_integer_range_set_signed_borrow_range_by_index_const(set, r);
		int64_t value = bt_integer_range_signed_get_lower(range);

		if (value == bt_integer_range_signed_get_upper(range))
			g_array_append_vals(labels, &(struct label){ value, safe_name(name) }, 1);
	}
}

static void add_unsigned_labels(GArray *labels, const bt_field_class *class, uint64_t i)
{
	const bt_field_class_enumeration_unsigned_mapping *mapping =
		bt_field_class_enumeration_unsigned_borrow_mapping_by_index_const(class, i);
	const bt_integer_range_set_unsigned *set =
		bt_field_class_enumeration_unsigned_mapping_borrow_ranges_const(mapping);
	const char *name = bt_field_class_enumeration_mapping_get_label(
		bt_field_class_enumeration_unsigned_mapping_as_mapping_const(mapping));

	for (uint64_t r = 0; r < bt_integer_range_set_get_range_count(
					 bt_integer_range_set_unsigned_as_range_set_const(set));
	     r++) {
		const bt_integer_range_unsigned *range =
			bt_integer_range_set_unsigned_borrow_range_by_index_const(set, r);
		uint64_t value = bt_integer_range_unsigned_get_lower(range);

		if (value == bt_integer_range_unsigned_get_upper(range))
			g_array_append_vals(labels, &(struct label){ value, safe_name(name) }, 1);
	}
}

static void describe(const bt_field_class *class, struct field *field)
{
	GArray *labels;

	if (class_is(class, BT_FIELD_CLASS_TYPE_ARRAY)) {
		class = bt_field_class_array_borrow_element_field_class_const(class);
		field->kind = FIELD_ARRAY;
	}
	if (!class_is(class, BT_FIELD_CLASS_TYPE_INTEGER)) {
		field->kind =
			field->kind != FIELD_ARRAY && class_is(class, BT_FIELD_CLASS_TYPE_STRING)
				? FIELD_TEXT
				: FIELD_OTHER;
		return;
	}
	field->bits = bt_field_class_integer_get_field_value_range(class);
	field->base = bt_field_class_integer_get_preferred_display_base(class) == 16 ? 16 : 10;
	field->is_signed = class_is(class, BT_FIELD_CLASS_TYPE_SIGNED_INTEGER);
	if (!class_is(class, BT_FIELD_CLASS_TYPE_ENUMERATION))
		return;
	labels = g_array_new(false, false, sizeof(struct label));
	for (uint64_t i = 0; i < bt_field_class_enumeration_get_mapping_count(class); i++)
		(field->is_signed ? add_signed_labels : add_unsigned_labels)(labels, class, i);
	field->nr_labels = labels->len;
	field->labels = (struct label *)g_array_free(labels, false);
}

static void add_scope(GArray *fields, const bt_field_class *type, enum field_scope scope)
{
	for (uint64_t i = 0; type && i < bt_field_class_structure_get_member_count(type); i++) {
		const bt_field_class_structure_member *member =
			bt_field_class_structure_borrow_member_by_index_const(type, i);
		struct field field = {
			.name = safe_name(bt_field_class_structure_member_get_name(member)),
			.scope = scope,
			.index = fields->len,
			.offset = i,
		};

		describe(bt_field_class_structure_member_borrow_field_class_const(member), &field);
		g_array_append_val(fields, field);
	}
}

struct event_class *bt_class_convert(const bt_event_class *from)
{
	const bt_stream_class *stream = bt_event_class_borrow_stream_class_const(from);
	GArray *fields = g_array_new(false, false, sizeof(struct field));
	struct event_class *class = g_new0(struct event_class, 1);

	add_scope(fields, bt_event_class_borrow_payload_field_class_const(from), SCOPE_PAYLOAD);
	add_scope(fields, bt_stream_class_borrow_event_common_context_field_class_const(stream),
		  SCOPE_CONTEXT);
	class->name = safe_name(bt_event_class_get_name(from));
	class->nr_fields = fields->len;
	class->fields = (struct field *)g_array_free(fields, false);
	return class;
}

void bt_class_free(void *data)
{
	struct event_class *class = data;

	for (unsigned int i = 0; i < class->nr_fields; i++) {
		for (unsigned int l = 0; l < class->fields[i].nr_labels; l++)
			g_free((void *)class->fields[i].labels[l].name);
		g_free((void *)class->fields[i].labels);
		g_free((void *)class->fields[i].name);
	}
	g_free(class->fields);
	g_free((void *)class->name);
	g_free(class);
}

void bt_converter_init(struct bt_converter *converter)
{
	converter->values = g_array_new(false, true, sizeof(struct value));
	converter->elements = g_array_new(false, false, sizeof(uint64_t));
}

void bt_converter_deinit(struct bt_converter *converter)
{
	g_array_unref(converter->values);
	g_array_unref(converter->elements);
}

static uint64_t integer_of(const bt_field *from, const struct field *field)
{
	return field->is_signed ? (uint64_t)bt_field_integer_signed_get_value(from)
				: bt_field_integer_unsigned_get_value(from);
}

int bt_packet_cpu(const bt_packet *packet)
{
	const bt_field *context = bt_packet_borrow_context_field_const(packet), *cpu;

	cpu = context ? bt_field_structure_borrow_member_field_by_name_const(context, "cpu_id")
		      : NULL;
	if (!cpu ||
	    !class_is(bt_field_borrow_class_const(cpu), BT_FIELD_CLASS_TYPE_UNSIGNED_INTEGER))
		return -1;
	return (int)bt_field_integer_unsigned_get_value(cpu);
}

static int cpu_of(const bt_event *event)
{
	const bt_stream_class *class =
		bt_stream_borrow_class_const(bt_event_borrow_stream_const(event));

	return bt_stream_class_supports_packets(class)
		       ? bt_packet_cpu(bt_event_borrow_packet_const(event))
		       : -1;
}

void bt_event_convert(struct bt_converter *converter, const bt_event *from, struct event *event)
{
	const bt_field *scopes[NR_SCOPES] = {
		[SCOPE_PAYLOAD] = bt_event_borrow_payload_field_const(from),
		[SCOPE_CONTEXT] = bt_event_borrow_common_context_field_const(from),
	};
	const struct event_class *class = event->class;
	struct value *values =
		(struct value *)g_array_set_size(converter->values, class->nr_fields + 1)->data;

	g_array_set_size(converter->elements, 0);
	for (unsigned int i = 0; i < class->nr_fields; i++) {
		const struct field *field = &class->fields[i];
		const bt_field *member = bt_field_structure_borrow_member_field_by_index_const(
			scopes[field->scope], field->offset);

		if (field->kind == FIELD_INTEGER) {
			values[i].integer = integer_of(member, field);
		} else if (field->kind == FIELD_TEXT) {
			/* Babeltrace 2.0 leaves old text in an empty string: trust the length. */
			values[i] = (struct value){ bt_field_string_get_length(member),
						    bt_field_string_get_value(member) };
		} else if (field->kind == FIELD_ARRAY) {
			values[i].integer = bt_field_array_get_length(member);
			for (uint64_t e = 0; e < values[i].integer; e++) {
				uint64_t element = integer_of(
					bt_field_array_borrow_element_field_by_index_const(member,
											   e),
					field);

				g_array_append_val(converter->elements, element);
			}
		}
	}
	/* Appending can move the elements, so point to them only now. */
	for (uint64_t i = 0, first = 0; i < class->nr_fields; i++) {
		if (class->fields[i].kind == FIELD_ARRAY && values[i].integer) {
			values[i].data = &g_array_index(converter->elements, uint64_t, first);
			first += values[i].integer;
		}
	}
	event->values = values;
	event->cpu = cpu_of(from);
}
