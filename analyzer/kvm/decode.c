// SPDX-License-Identifier: GPL-2.0-only
#include "kvm/decode.h"

#include <inttypes.h>

#include "base/text.h"
#include "kvm/arch.h"
#include "kvm/values.h"
#include "schema.h"

static bool decode_stock_reason(const struct event *event, const struct field *field, GString *out)
{
	const struct stock_probe *stock = arch_stock_probe(event->class);

	return stock && !strcmp(field->name, stock->reason_field) &&
	       stock->decode(event_integer_named(event, stock->isa_field),
			     event_integer_named(event, stock->reason_field), out);
}

bool decode_meaning(const struct names *names, const struct event *event, const struct field *field,
		    GString *out)
{
	g_autofree char *builtin = NULL;
	const char *label;

	if (names_decode(names, event, field, out))
		return true;
	label = field_label(field, event_integer(event, field));
	builtin = value_builtin_name(event->class->name, field->name, event_integer(event, field));
	if (label || builtin) {
		g_string_append(out, label ?: builtin);
		return true;
	}
	if (!strcmp(field->name, "guest_rip") && !event_integer(event, field)) {
		g_string_append(out, "unavailable");
		return true;
	}
	return decode_stock_reason(event, field, out);
}

/* The kernel doesn't say which fields are addresses or bits, but their names give them away. */
static bool reads_best_in_hex(const struct field *field)
{
	static const char *const endings[] = {
		"rip",	"pc",	   "gpa", "gva",  "hva", "gfn",	 "pfn",
		"addr", "address", "pte", "insn", "val", "data",
	};

	if (field->base == 16)
		return true;
	if (field->is_signed)
		return false;
	for (size_t i = 0; i < G_N_ELEMENTS(endings); i++)
		if (g_str_has_suffix(field->name, endings[i]))
			return true;
	return arch_is_hex_field(field->name);
}

static void append_integer(const struct field *field, uint64_t value, GString *out)
{
	if (reads_best_in_hex(field))
		g_string_append_printf(out, "0x%" PRIx64,
				       value & (UINT64_MAX >> (64 - field->bits)));
	else if (field->is_signed)
		g_string_append_printf(out, "%" PRId64, (int64_t)value);
	else
		g_string_append_printf(out, "%" PRIu64, value);
}

static void append_quoted(const struct value *value, GString *out)
{
	const char *text = value->data;
	size_t start = 0;

	g_string_append_c(out, '"');
	for (size_t i = 0; i < value->integer; i++) {
		if (text[i] == '"' || text[i] == '\\') {
			text_append_safe(out, text + start, i - start);
			g_string_append_c(out, '\\');
			start = i;
		}
	}
	text_append_safe(out, text + start, value->integer - start);
	g_string_append_c(out, '"');
}

static void append_value(const struct names *names, const struct event *event,
			 const struct field *field, GString *out)
{
	size_t mark;

	switch (field->kind) {
	case FIELD_INTEGER:
		append_integer(field, event_integer(event, field), out);
		mark = out->len;
		if (decode_meaning(names, event, field, g_string_append(out, " (")))
			g_string_append_c(out, ')');
		else
			g_string_truncate(out, mark);
		break;
	case FIELD_TEXT:
		append_quoted(&event->values[field->index], out);
		break;
	case FIELD_ARRAY:
		g_string_append_c(out, '[');
		for (uint64_t i = 0; i < event->values[field->index].integer; i++)
			append_integer(field,
				       ((const uint64_t *)event->values[field->index].data)[i],
				       g_string_append(out, i ? " " : ""));
		g_string_append_c(out, ']');
		break;
	default:
		g_string_append(out, "...");
	}
}

void decode_fields(const struct names *names, const struct event *event, bool with_thread,
		   GString *out)
{
	size_t start = out->len;

	for (unsigned int i = 0; i < event->class->nr_fields; i++) {
		const struct field *field = &event->class->fields[i];

		if (!with_thread && (!strcmp(field->name, SCHEMA_FIELD_VM_PID) ||
				     !strcmp(field->name, SCHEMA_FIELD_VM_TID)))
			continue;
		if (out->len > start)
			g_string_append_c(out, ' ');
		if (field->scope == SCOPE_CONTEXT)
			g_string_append(out, "ctx.");
		g_string_append_c(g_string_append(out, field->name), '=');
		append_value(names, event, field, out);
	}
}
