// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/vcpus.h"

#include "output/table.h"
#include "views/documents/documents.h"

#define TASKS_SHOWN 5

/* clang-format off */
#define TOTAL_COLUMNS \
	VM_COLUMNS(struct vcpus_row), \
	VCPU_COLUMNS(struct vcpus_row), \
	{ MEMBER(struct vcpus_row, total_ns), "TOTAL", UNIT_DURATION }
#define STATE_COLUMNS \
	{ MEMBER_AS("guest_ns", struct vcpus_row, spent[STATE_GUEST]) }, \
	{ MEMBER_AS("kvm_ns", struct vcpus_row, spent[STATE_KVM]) }, \
	{ MEMBER_AS("vmm_ns", struct vcpus_row, spent[STATE_VMM]) }, \
	{ MEMBER_AS("polling_ns", struct vcpus_row, spent[STATE_POLLING]) }, \
	{ MEMBER_AS("asleep_ns", struct vcpus_row, spent[STATE_ASLEEP]) }, \
	{ MEMBER_AS("preempted_ns", struct vcpus_row, spent[STATE_PREEMPTED]) }, \
	{ MEMBER_AS("unknown_ns", struct vcpus_row, spent[STATE_UNKNOWN]) }
/* clang-format on */
#define SHARE(title, state) MEMBER(struct vcpus_row, percent[state]), title, UNIT_PERCENT

const struct column vcpus_time_columns[] = { TOTAL_COLUMNS, STATE_COLUMNS, {} };

static const struct column task_members[] = {
	{ MEMBER(struct vcpus_task, tid) },
	{ MEMBER(struct vcpus_task, name) },
	{ MEMBER(struct vcpus_task, ns) },
	{},
};

static const struct column columns[] = {
	TOTAL_COLUMNS,
	STATE_COLUMNS,
	{ ROWS_AS("preempted_by", struct vcpus_row, preempted_by, task_members) },
	{},
};

static const struct column members[] = {
	RESULT_MEMBERS(columns),
	PERIOD_MEMBERS(struct result),
	{ MEMBER(struct result, missing) },
	{},
};

static const struct column share_columns[] = {
	TOTAL_COLUMNS,
	{ SHARE("GUEST", STATE_GUEST) },
	{ SHARE("KVM", STATE_KVM) },
	{ SHARE("VMM", STATE_VMM) },
	{ SHARE("POLLING", STATE_POLLING) },
	{ SHARE("ASLEEP", STATE_ASLEEP) },
	{ SHARE("PREEMPTED", STATE_PREEMPTED) },
	{ SHARE("UNKNOWN", STATE_UNKNOWN), ONLY_IF(struct vcpus_row, spent[STATE_UNKNOWN]) },
	{},
};

/* A row of the second table: one vCPU, and one task that it waited for. */
struct wait {
	struct owner owner;
	struct vcpus_task task;
	bool is_one_task;
};

static const struct column wait_columns[] = {
	{ MEMBER(struct wait, owner.pid), "PID", UNIT_NUMBER },
	VCPU_COLUMNS(struct wait),
	{ MEMBER(struct wait, task.name), "WAITED FOR", UNIT_TEXT },
	{ MEMBER(struct wait, task.tid), "ITS TID", UNIT_NUMBER,
	  ONLY_IF(struct wait, is_one_task) },
	{ MEMBER(struct wait, task.ns), "TIME", UNIT_DURATION },
	{},
};

static void add_waits(GArray *waits, const struct vcpus_row *row)
{
	for (unsigned int i = 0; i < MIN(row->preempted_by->len, TASKS_SHOWN); i++) {
		const struct vcpus_task *task = row_at(row->preempted_by, i);
		struct wait wait = { row->owner, *task, task->tid > 0 };

		g_array_append_val(waits, wait);
	}
}

static void write_text(FILE *out, const void *data)
{
	g_autoptr(GArray) waits = g_array_new(false, false, sizeof(struct wait));
	const struct result *result = data;

	table_write(out, result->rows, share_columns);
	for (unsigned int i = 0; i < result->rows->len; i++)
		add_waits(waits, row_at(result->rows, i));
	if (waits->len) {
		fputs("\nWho had the CPU while a vCPU waited:\n", out);
		table_write(out, waits, wait_columns);
	}
}

const struct document_type vcpus_document = { members, columns, write_text };
