// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/slowest.h"

#include <inttypes.h>

#include "output/table.h"
#include "views/documents/documents.h"

#define ROW(name) MEMBER(struct slowest_row, name)
#define STATE(key, state) \
	MEMBER_AS(key, struct slowest_row, spent[state]), ONLY_IF(struct slowest_row, has_states)

static const struct column event_members[] = {
	{ MEMBER(struct slowest_event, offset_ns) },
	{ MEMBER(struct slowest_event, name) },
	{ MEMBER(struct slowest_event, fields) },
	{},
};

static const struct column columns[] = {
	{ ROW(name) },
	{ ROW(id) },
	{ ROW(time_ns) },
	{ ROW(duration_ns) },
	{ ROW(guest_rip), .unit = UNIT_HEX },
	VM_COLUMNS(struct slowest_row),
	VCPU_COLUMNS(struct slowest_row),
	{ STATE("kvm_ns", STATE_KVM) },
	{ STATE("vmm_ns", STATE_VMM) },
	{ STATE("polling_ns", STATE_POLLING) },
	{ STATE("asleep_ns", STATE_ASLEEP) },
	{ STATE("preempted_ns", STATE_PREEMPTED) },
	{ STATE("unknown_ns", STATE_UNKNOWN), .shape = SHAPE_NESTED },
	{ ROWS_AS("events", struct slowest_row, events, event_members) },
	{ ROW(more_events), .shape = SHAPE_NESTED },
	{},
};

static const struct column members[] = {
	RESULT_MEMBERS(columns),
	PERIOD_MEMBERS(struct result),
	{},
};

static char *id_text(struct optional_int id)
{
	return id.known ? g_strdup_printf("%" PRId64, id.value) : g_strdup("?");
}

static void write_exit(FILE *out, const struct slowest_row *row, unsigned int rank)
{
	g_autofree char *pid = id_text(row->owner.pid), *vcpu = id_text(row->owner.vcpu);
	g_autofree char *tid = id_text(row->owner.tid);
	g_autofree char *rip = g_strdup_printf("0x%" PRIx64, row->guest_rip.value);
	const char *separator = "\n   ";

	heading_write(out, "%u. %s, %s", rank, row->name, duration_text(row->duration_ns).text);
	fprintf(out, "   at %s, guest address %s\n   VM %s (pid %s), vCPU %s (tid %s)",
		time_text(row->time_ns).text, row->guest_rip.known ? rip : "unavailable",
		row->owner.vm ? row->owner.vm : "?", pid, vcpu, tid);
	for (int state = STATE_KVM; state < NR_STATES; state++) {
		if (!row->spent[state])
			continue;
		fprintf(out, "%s%s %s", separator, state_names[state],
			duration_text(row->spent[state]).text);
		separator = ", ";
	}
	fputc('\n', out);
	for (unsigned int i = 0; i < row->events->len; i++) {
		const struct slowest_event *event = row_at(row->events, i);

		fprintf(out, "   %10s  %s: %s\n", duration_text(MAX(event->offset_ns, 0)).text,
			event->name, event->fields);
	}
	if (row->more_events)
		fprintf(out, "   and %" PRIu64 " more events\n", row->more_events);
}

static void write_text(FILE *out, const void *data)
{
	const struct result *result = data;

	if (!result->rows->len)
		fputs("No timed exit matches.\n", out);
	for (unsigned int i = 0; i < result->rows->len; i++) {
		if (i)
			fputc('\n', out);
		write_exit(out, row_at(result->rows, i), i + 1);
	}
}

const struct document_type slowest_document = { members, columns, write_text };
