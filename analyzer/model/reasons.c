// SPDX-License-Identifier: GPL-2.0-only
/* What an exit's reason is called, and whether it is a halt. */
#include "model/private.h"
#include "kvm/stock.h"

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

static const char *name_in_rows(const struct model *model, uint32_t reason)
{
	const struct model_private *p = model->private;
	const struct names *names = model->names;
	const char *name =
		p->exit_event ? names_of_value(names, p->exit_event, SCHEMA_FIELD_REASON, reason)
			      : NULL;

	if (!name)
		name = names_of_value(names, SCHEMA_EVENT_SPAN, SCHEMA_FIELD_REASON, reason);
	/* A filter can have kept the tables and dropped the rows that point to them. */
	if (!name && (p->isa == ISA_VMX || !g_strcmp0(names->isa, "vmx")))
		name = names_lookup(names, SCHEMA_TABLE_VMX, reason);
	else if (!name && (p->isa == ISA_SVM || !g_strcmp0(names->isa, "svm")))
		name = names_lookup(names, SCHEMA_TABLE_SVM, reason);
	return name;
}

const char *model_reason_name(struct model *model, uint32_t reason)
{
	struct model_private *p = model->private;
	const char *name = name_in_rows(model, reason);
	char number[16];

	if (!name)
		name = g_hash_table_lookup(p->labels, GUINT_TO_POINTER(reason));
	if (!name && p->is_stock)
		name = stock_name(p->isa, reason);
	if (name)
		return name;
	g_snprintf(number, sizeof(number), "0x%x", reason);
	return g_string_chunk_insert_const(p->strings, number);
}

bool model_reason_is_halt(struct model *model, uint32_t reason)
{
	/* For traces without rows: stock's, and a chunk or snapshot that has only the enumeration.
	 */
	static const char *const usual[] = { "HLT", "hlt", "idle-halt", "WFx", NULL };

	if (names_table(model->names, SCHEMA_TABLE_HALTS))
		return names_lookup(model->names, SCHEMA_TABLE_HALTS, reason);
	return g_strv_contains(usual, model_reason_name(model, reason));
}
