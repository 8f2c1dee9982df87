// SPDX-License-Identifier: GPL-2.0-only
#include <linux/bits.h>

#include "probes/event_tables.h"
#include "probes/arch.h"

struct gathering {
	struct trace_enum_set *set;
	const struct kvm_event *event;
	int left_out;
};

static unsigned int field_size(void *context, const char *name)
{
	const struct gathering *gathering = context;
	const struct field_spec *field = event_type_field(gathering->event->type, name);

	return field && field->kind == FIELD_INTEGER ? field->size : 0;
}

static void name_part(struct trace_enum_use *use)
{
	if (use->shift)
		snprintf(use->part, sizeof(use->part), "bits_%u_%u", use->shift,
			 use->shift + fls64(use->mask) - 1);
	else
		strscpy(use->part, use->is_flags && !(use->mask & 1) ? "flags" : use->field,
			sizeof(use->part));
}

static int take_table(void *context, struct print_table *table)
{
	struct gathering *gathering = context;
	const char *fixed_name =
		host_arch.name_table ? host_arch.name_table(gathering->event, table) : NULL;
	struct trace_enum_use *use = &table->use;
	struct trace_enum_map *map = table->map;

	/* A row can't say "unless". */
	if (table->otherwise) {
		gathering->left_out++;
		trace_enum_map_destroy(map);
		return 0;
	}
	use->event = gathering->event->type->name;
	name_part(use);
	if (fixed_name)
		strscpy(map->name, fixed_name, sizeof(map->name));
	else if (use->shift)
		snprintf(map->name, sizeof(map->name), "%.36s_%.20s_%u", gathering->event->name,
			 use->field, use->shift % 64);
	else
		snprintf(map->name, sizeof(map->name), "%.36s_%.20s", gathering->event->name,
			 use->field);
	use->map = trace_enum_set_adopt(gathering->set, map);
	return trace_enum_set_add_use(gathering->set, use);
}

int event_tables_add(struct trace_enum_set *set, const struct kvm_event *event, const char *format)
{
	struct gathering gathering = { .set = set, .event = event };
	const struct print_fmt_visitor visitor = { field_size, take_table, &gathering };
	int result = print_fmt_scan(format, &visitor);

	if (result < 0)
		return result;
	if (result + gathering.left_out)
		pr_info("%s: %d names or tables in its print format aren't understood; those values stay numbers\n",
			event->name, result + gathering.left_out);
	return 0;
}

int event_tables_name_field(struct trace_enum_set *set, const struct event_type *type,
			    const char *field, const struct trace_enum_map *map)
{
	const struct field_spec *spec = event_type_field(type, field);
	struct trace_enum_use use = { .event = type->name, .map = map };

	if (!spec || !spec->size || spec->size > sizeof(u64))
		return 0;
	use.mask = U64_MAX >> (64 - BITS_PER_BYTE * spec->size);
	strscpy(use.field, field, sizeof(use.field));
	name_part(&use);
	return trace_enum_set_add_use(set, &use);
}

static int add_halts(struct trace_enum_set *set, const struct trace_enum_map *reasons)
{
	struct trace_enum_map *halts = trace_enum_set_new_map(set, SCHEMA_TABLE_HALTS);
	int error = halts ? 0 : -ENOMEM;
	unsigned int i;

	for (i = 0; !error && i < reasons->nr_rows; i++)
		if (match_string(host_arch.halts, ARRAY_SIZE(host_arch.halts),
				 reasons->rows[i].symbol) >= 0)
			error = trace_enum_map_add(halts, reasons->rows[i].id,
						   reasons->rows[i].symbol);
	return error;
}

int event_tables_finish(struct trace_enum_set *set, const struct event_type *exit,
			const struct event_type *span, const struct trace_enum_map **reasons)
{
	int error;

	*reasons = NULL;
	error = host_arch.add_tables(set, reasons);
	if (error)
		return error;
	if (!*reasons || !(*reasons)->nr_rows) {
		pr_warn("found no names for this host's exits; reasons stay numbers\n");
		*reasons = NULL;
		return 0;
	}
	error = event_tables_name_field(set, exit, SCHEMA_FIELD_REASON, *reasons);
	if (!error)
		error = event_tables_name_field(set, span, SCHEMA_FIELD_REASON, *reasons);
	return error ?: add_halts(set, *reasons);
}
