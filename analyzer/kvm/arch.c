// SPDX-License-Identifier: GPL-2.0-only
#include "kvm/arch.h"

#include <fnmatch.h>

#include "kvm/events.h"
#include "schema.h"

/* Messages use the first as their example. */
const struct arch *const arches[] = {
	&arch_x86,
	&arch_arm64,
	&arch_riscv,
	NULL,
};

const struct arch *arch_of_event(const char *name)
{
	const struct arch *const *arch = arches;

	while (*arch && !g_str_has_prefix(name, (*arch)->event_prefix))
		arch++;
	return *arch;
}

const struct field *arch_pc_field(const struct event_class *exit)
{
	const struct field *field = NULL;

	for (const struct arch *const *arch = arches; *arch && !field; arch++)
		field = event_class_field(exit, (*arch)->pc_field, FIELD_INTEGER);
	return field;
}

const char *arch_reason_table(const char *isa_name, uint64_t stock_isa)
{
	const char *table = NULL;

	for (const struct arch *const *arch = arches; *arch && !table; arch++)
		if ((*arch)->reason_table)
			table = (*arch)->reason_table(isa_name, stock_isa);
	return table;
}

const struct stock_probe *arch_stock_probe(const struct event_class *class)
{
	if (g_strcmp0(event_class_kvm_name(class), "exit") ||
	    event_class_field(class, SCHEMA_FIELD_REASON, FIELD_INTEGER))
		return NULL;
	for (const struct arch *const *arch = arches; *arch; arch++) {
		const struct stock_probe *stock = (*arch)->stock;

		if (stock && event_class_field(class, stock->reason_field, FIELD_INTEGER))
			return stock;
	}
	return NULL;
}

const struct exit_detail *arch_exit_detail(const struct event_class *class, const char *kernel_name)
{
	for (const struct arch *const *arch = arches; *arch; arch++)
		for (const struct exit_detail *d = (*arch)->details; d && d->event; d++)
			if (!strcmp(d->event, kernel_name) &&
			    (!d->field || event_class_field(class, d->field, FIELD_INTEGER)))
				return d;
	return NULL;
}

const struct reason_event *arch_blind_spot(const char *reason_name)
{
	for (const struct arch *const *arch = arches; *arch; arch++)
		for (const struct reason_event *e = (*arch)->blind_spots; e && e->event; e++)
			if (g_strv_contains(e->reasons, reason_name))
				return e;
	return NULL;
}

const struct guest_kernel *arch_guest_kernel(const char *name)
{
	g_autofree char *prefix = g_strconcat(KVM_EVENT_PREFIX, name, "_", NULL);

	for (const struct arch *const *arch = arches; *arch; arch++)
		if (!name || !strcmp((*arch)->event_prefix, prefix))
			return (*arch)->guest_kernel;
	return NULL;
}

bool arch_is_privileged_reason(const char *reason_name)
{
	for (const struct arch *const *arch = arches; *arch; arch++)
		if ((*arch)->privileged_reasons &&
		    g_strv_contains((*arch)->privileged_reasons, reason_name))
			return true;
	return false;
}

const char *arch_reason_meaning(const char *reason_name)
{
	for (const struct arch *const *arch = arches; *arch; arch++)
		for (const struct reason_meaning *m = (*arch)->meanings; m && m->pattern; m++)
			if (!fnmatch(m->pattern, reason_name, FNM_EXTMATCH))
				return m->meaning;
	return NULL;
}

bool arch_implies_event(const char *reason_name, const char *kernel_name)
{
	for (const struct arch *const *arch = arches; *arch; arch++)
		for (const struct reason_event *e = (*arch)->implied_events; e && e->event; e++)
			if (!strcmp(e->event, kernel_name) &&
			    g_strv_contains(e->reasons, reason_name))
				return true;
	return false;
}

bool arch_is_halt_reason(const char *reason_name)
{
	for (const struct arch *const *arch = arches; *arch; arch++)
		if ((*arch)->halt_reasons && g_strv_contains((*arch)->halt_reasons, reason_name))
			return true;
	return false;
}

bool arch_is_vcpu_event(const char *kernel_name)
{
	for (const struct arch *const *arch = arches; *arch; arch++)
		if ((*arch)->vcpu_events && g_strv_contains((*arch)->vcpu_events, kernel_name))
			return true;
	return false;
}

bool arch_is_hex_field(const char *field_name)
{
	for (const struct arch *const *arch = arches; *arch; arch++)
		for (const char *const *ending = (*arch)->hex_fields; ending && *ending; ending++)
			if (g_str_has_suffix(field_name, *ending))
				return true;
	return false;
}
