// SPDX-License-Identifier: GPL-2.0-only
/* What an exit's reason is called, and whether it is a halt. */
#include "model/private.h"

static void on_table_row(struct model *model, const void *fields, const struct event *event,
			 struct thread *thread)
{
	names_add(model->names, event);
}

const struct handler host_handler = {
	.spec = { .name = SCHEMA_EVENT_HOST },
	.handle = on_table_row,
};

const struct handler enum_handler = {
	.spec = { .name = SCHEMA_EVENT_ENUM },
	.handle = on_table_row,
};

const struct handler enum_field_handler = {
	.spec = { .name = SCHEMA_EVENT_ENUM_FIELD },
	.handle = on_table_row,
};

void reasons_learn(struct model *model, const struct event_class *class)
{
	struct model_private *p = model->private;
	const struct field *reason = event_class_field(class, SCHEMA_FIELD_REASON, FIELD_INTEGER);

	if (strcmp(class->name, SCHEMA_EVENT_SPAN) != 0)
		p->exit_event = g_string_chunk_insert_const(p->strings, class->name);
	for (unsigned int i = 0; reason && i < reason->nr_labels; i++) {
		void *id = GUINT_TO_POINTER((uint32_t)reason->labels[i].value);

		if (!g_hash_table_contains(p->labels, id))
			g_hash_table_insert(
				p->labels, id,
				g_string_chunk_insert_const(p->strings, reason->labels[i].name));
	}
}

static const char *name_in_tables(const struct model *model, uint32_t reason)
{
	const struct model_private *p = model->private;
	const struct names *names = model->names;
	const char *table = arch_reason_table(names->isa, p->stock_isa);
	const char *name =
		p->exit_event ? names_of_value(names, p->exit_event, SCHEMA_FIELD_REASON, reason)
			      : NULL;

	if (!name)
		name = names_of_value(names, SCHEMA_EVENT_SPAN, SCHEMA_FIELD_REASON, reason);
	/* An LTTng filter can keep the tables, yet drop the rows that bind them to fields. */
	if (!name && table)
		name = names_lookup(names, table, reason);
	return name;
}

const char *model_reason_name(struct model *model, uint32_t reason)
{
	struct model_private *p = model->private;
	const char *name = name_in_tables(model, reason);
	char number[16];

	if (!name)
		name = g_hash_table_lookup(p->labels, GUINT_TO_POINTER(reason));
	if (!name && p->stock)
		name = p->stock->reason_name(p->stock_isa, reason);
	if (name)
		return name;
	g_snprintf(number, sizeof(number), "0x%x", reason);
	return g_string_chunk_insert_const(p->strings, number);
}

bool model_reason_is_halt(struct model *model, uint32_t reason)
{
	if (names_table(model->names, SCHEMA_TABLE_HALTS))
		return names_lookup(model->names, SCHEMA_TABLE_HALTS, reason);
	/* The stock probe's traces have no tables, and a chunk or a snapshot may lack them. */
	return arch_is_halt_reason(model_reason_name(model, reason));
}

void reasons_classify(struct model *model, struct vm_exit *exit)
{
	exit->halt = model_reason_is_halt(model, exit->reason);
	exit->halt_by_reason = true;
}

bool model_exit_is_halt(struct model *model, const struct vm_exit *exit)
{
	return exit->halt_by_reason ? model_reason_is_halt(model, exit->reason) : exit->halt;
}
