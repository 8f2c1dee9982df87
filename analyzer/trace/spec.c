// SPDX-License-Identifier: GPL-2.0-only
#include "trace/spec.h"

void *event_spec_resolve(const struct event_spec *spec, const struct event_class *class)
{
	char *fields = g_malloc0(spec->fields_size);

	for (const struct field_spec *each = spec->fields; each && each->name; each++) {
		const struct field **member = (const struct field **)(fields + each->offset);

		if (!*member)
			*member = event_class_field(class, each->name, each->kind);
	}
	return fields;
}
