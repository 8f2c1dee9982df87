// SPDX-License-Identifier: GPL-2.0-only
#include "statedump/rows.h"
#include "compat/kvm.h"
#include "probes/abi.h"
#include "probes/arch.h"
#include "probes/catalog.h"
#include "probes/writer.h"
#include "statedump/vcpus.h"

/* The counter is read a moment before the timestamp. Readers take the closest of these. */
#define NR_CLOCK_ROWS 4

#define NUMBER(value)             \
	{                         \
		.number = (value) \
	}
#define TEXT(value)             \
	{                       \
		.text = (value) \
	}
#define WRITE_ROW(row, session, ...) \
	writer_emit_row(types[row], session, true, (const union row_value[]){ __VA_ARGS__ })

enum row {
	ROW_HOST,
	ROW_ENUM,
	ROW_ENUM_FIELD,
	ROW_VCPU,
	ROW_CLOCK,
	NR_ROWS
};

static const struct field_spec host_fields[] = {
	INTEGER_FIELD("schema", u32),
	STRING_FIELD("arch"),
	STRING_FIELD("isa"),
	STRING_FIELD("lane"),
};

static const struct field_spec enum_fields[] = {
	STRING_FIELD("table"),
	INTEGER_FIELD("id", u64),
	STRING_FIELD("symbol"),
};

static const struct field_spec enum_field_fields[] = {
	STRING_FIELD("event"),	       STRING_FIELD("field"),	   STRING_FIELD("part"),
	STRING_FIELD("table"),	       INTEGER_FIELD("shift", u8), INTEGER_FIELD("mask", u64),
	INTEGER_FIELD("is_flags", u8), STRING_FIELD("when_field"), INTEGER_FIELD("when_value", u64),
};

static const struct field_spec vcpu_fields[] = {
	INTEGER_FIELD(SCHEMA_FIELD_VM_PID, s32),  INTEGER_FIELD(SCHEMA_FIELD_VM_TID, s32),
	INTEGER_FIELD(SCHEMA_FIELD_VCPU_ID, u32), INTEGER_FIELD("tsc_offset", u64),
	INTEGER_FIELD("tsc_ratio", u64),	  INTEGER_FIELD("tsc_shift", u8),
};

static const struct field_spec clock_fields[] = {
	INTEGER_FIELD("counter", u64),
	INTEGER_FIELD("khz", u64),
};

static const struct {
	const char *name;
	const struct field_spec *fields;
	unsigned int nr_fields;
} rows[NR_ROWS] = {
	[ROW_HOST] = { SCHEMA_EVENT_HOST, host_fields, ARRAY_SIZE(host_fields) },
	[ROW_ENUM] = { SCHEMA_EVENT_ENUM, enum_fields, ARRAY_SIZE(enum_fields) },
	[ROW_ENUM_FIELD] = { SCHEMA_EVENT_ENUM_FIELD, enum_field_fields,
			     ARRAY_SIZE(enum_field_fields) },
	[ROW_VCPU] = { SCHEMA_EVENT_VCPU, vcpu_fields, ARRAY_SIZE(vcpu_fields) },
	[ROW_CLOCK] = { SCHEMA_EVENT_CLOCK, clock_fields, ARRAY_SIZE(clock_fields) },
};

static struct event_type *types[NR_ROWS];

static void write_maps(const struct lttng_kernel_session *session)
{
	const struct trace_enum_map *map;
	unsigned int i;

	for (map = catalog.tables.maps; map; map = map->next)
		for (i = 0; i < map->nr_rows; i++)
			WRITE_ROW(ROW_ENUM, session, TEXT(map->name), NUMBER(map->rows[i].id),
				  TEXT(map->rows[i].symbol));
}

/* Rows with empty strings go first: Babeltrace 2.0 shows an earlier event's text for those. */
static void write_uses(const struct lttng_kernel_session *session)
{
	const struct trace_enum_use *use;
	bool headers_differ = abi_differed();
	int nr_empty;

	for (nr_empty = 2; nr_empty >= 0; nr_empty--)
		for (use = catalog.tables.uses; use; use = use->next)
			if (!use->map + !use->when_field[0] == nr_empty &&
			    !(use->is_from_headers && headers_differ))
				WRITE_ROW(ROW_ENUM_FIELD, session, TEXT(use->event),
					  TEXT(use->field), TEXT(use->part),
					  TEXT(use->map ? use->map->name : ""), NUMBER(use->shift),
					  NUMBER(use->mask), NUMBER(use->is_flags),
					  TEXT(use->when_field), NUMBER(use->when_value));
}

static void write_clock(const struct lttng_kernel_session *session)
{
	unsigned long flags;
	u64 counter, khz;

	local_irq_save(flags);
	counter = host_arch.read_counter(&khz);
	WRITE_ROW(ROW_CLOCK, session, NUMBER(counter), NUMBER(khz));
	local_irq_restore(flags);
}

static void write_vcpu(struct kvm_vcpu *vcpu, pid_t pid, const void *session)
{
	struct guest_clock clock = host_arch.guest_clock(vcpu);

	WRITE_ROW(ROW_VCPU, session, NUMBER(pid), NUMBER(compat_vcpu_tid(vcpu)),
		  NUMBER(vcpu->vcpu_id), NUMBER(clock.offset), NUMBER(clock.ratio),
		  NUMBER(clock.shift));
}

void rows_write(const struct lttng_kernel_session *session)
{
	unsigned int i;
	bool wants_vcpus;
	int error;

	WRITE_ROW(ROW_HOST, session, NUMBER(SCHEMA_VERSION), TEXT(host_arch.name),
		  TEXT(host_arch.isa()), TEXT(direct_is_chosen() ? "direct" : "mirror"));
	write_maps(session);
	write_uses(session);
	for (i = 0; i < NR_CLOCK_ROWS; i++)
		write_clock(session);

	/* Finding vCPUs is the one costly part. */
	preempt_disable();
	wants_vcpus = writer_records(types[ROW_VCPU], session);
	preempt_enable();
	error = wants_vcpus ? vcpus_visit(write_vcpu, session) : 0;
	if (error)
		gap_note(types[ROW_VCPU], session, error);
}

int rows_init(void)
{
	unsigned int i;

	for (i = 0; i < NR_ROWS; i++) {
		types[i] = event_type_create(rows[i].name, rows[i].fields, rows[i].nr_fields);
		if (IS_ERR(types[i])) {
			int error = PTR_ERR(types[i]);

			rows_exit();
			return error;
		}
	}
	return 0;
}

void rows_exit(void)
{
	unsigned int i;

	for (i = 0; i < NR_ROWS; i++)
		event_type_destroy(types[i]);
}
