// SPDX-License-Identifier: GPL-2.0-only
#include "trace/event.h"

#include "base/text.h"

static const struct field *find(const struct event_class *class, enum field_scope scope,
				const char *name, enum field_kind kind)
{
	for (unsigned int i = 0; i < class->nr_fields; i++) {
		const struct field *field = &class->fields[i];

		if (field->scope == scope && field->kind == kind && !strcmp(field->name, name))
			return field;
	}
	return NULL;
}

const struct field *event_class_field(const struct event_class *class, const char *name,
				      enum field_kind kind)
{
	return find(class, SCOPE_PAYLOAD, name, kind);
}

const struct field *event_class_context(const struct event_class *class, const char *name,
					enum field_kind kind)
{
	return find(class, SCOPE_CONTEXT, name, kind);
}

const char *field_label(const struct field *field, uint64_t value)
{
	for (unsigned int i = 0; i < field->nr_labels; i++)
		if (field->labels[i].value == value)
			return field->labels[i].name;
	return NULL;
}

char *event_text(const struct event *event, const struct field *field)
{
	GString *out = g_string_new(NULL);

	if (field)
		text_append_safe(out, event->values[field->index].data,
				 MIN(event->values[field->index].integer, MAX_NAME_LENGTH));
	return g_string_free(out, false);
}

uint64_t event_integer_named(const struct event *event, const char *name)
{
	return event_integer(event, event_class_field(event->class, name, FIELD_INTEGER));
}

char *event_text_named(const struct event *event, const char *name)
{
	return event_text(event, event_class_field(event->class, name, FIELD_TEXT));
}
