// SPDX-License-Identifier: GPL-2.0-only
/* What `top --batch` prints for each interval. */
#include <inttypes.h>

#include "host/sample.h"
#include "output/json.h"
#include "output/table.h"
#include "views/documents/documents.h"

#define ROW(name) MEMBER(struct report_row, name)
#define IF(name) ONLY_IF(struct report_row, name)

static const struct column text_columns[] = {
	VM_COLUMNS(struct report_row),
	{ ROW(label), "REASON", UNIT_TEXT },
	{ ROW(count), "COUNT", UNIT_NUMBER },
	{ ROW(per_second), "EXITS/S", UNIT_RATE },
	{ ROW(mean_ns), "MEAN", UNIT_DURATION, IF(timed) },
	{ ROW(p99_ns), "P99", UNIT_DURATION, IF(timed) },
	{ ROW(max_ns), "MAX", UNIT_DURATION, IF(timed) },
	{ ROW(open_ns), "OPEN", UNIT_DURATION, IF(open) },
	{},
};

static const struct column open_columns[] = {
	VM_COLUMNS(struct listed_vcpu),
	VCPU_COLUMNS(struct listed_vcpu),
	{ MEMBER(struct listed_vcpu, name), "REASON", UNIT_TEXT },
	{ MEMBER(struct listed_vcpu, id) },
	{ MEMBER(struct listed_vcpu, halt) },
	{ MEMBER(struct listed_vcpu, state), "IN", UNIT_TEXT },
	{ MEMBER(struct listed_vcpu, open_ns), "OPEN", UNIT_DURATION },
	{},
};

static void write_json(const struct sample *sample)
{
	const struct column members[] = {
		RESULT_MEMBERS(report_document.columns),
		{ MEMBER(struct report_result, event) },
		{ MEMBER_AS("end_ns", struct result, period.end_ns) },
		{ MEMBER_AS("duration_ns", struct result, period.duration_ns) },
		{ MEMBER(struct report_result, unseen) },
		{ MEMBER(struct report_result, lost_exits) },
		{},
	};
	json_object *line = json_from_struct(sample->by_vm, members);

	put_uint(line, "vcpus", sample->vcpus);
	json_object_object_add(line, "open_exits",
			       json_from_rows(sample->open_exits, open_columns));
	json_write_line(stdout, json_add_warnings(line));
}

static void write_stuck(const GArray *open_exits)
{
	g_autoptr(GArray) stuck = g_array_new(false, false, sizeof(struct listed_vcpu));

	for (unsigned int i = 0; i < open_exits->len; i++)
		if (!g_array_index(open_exits, struct listed_vcpu, i).halt)
			g_array_append_vals(stuck, row_at(open_exits, i), 1);
	if (!stuck->len)
		return;
	puts("Stuck in an exit that has not ended:");
	table_write(stdout, stuck, open_columns);
}

static void write_text(const struct sample *sample)
{
	const struct result *result = &sample->by_vm->common;

	heading_write(stdout, "%s up to %s", duration_text(result->period.duration_ns).text,
		      time_text(result->period.end_ns).text);
	if (result->rows->len)
		table_write(stdout, result->rows, text_columns);
	else
		puts("No exits.");
	write_stuck(sample->open_exits);
	if (sample->by_vm->unseen)
		printf("Unseen exits: %" PRIu64
		       ". KVM counted them, and no tracepoint showed them.\n",
		       sample->by_vm->unseen);
	if (sample->by_vm->lost_exits)
		printf("Lost exits: %" PRIu64 ". KVM counted them while events were lost.\n",
		       sample->by_vm->lost_exits);
	loss_write(stdout, &result->lost);
	putchar('\n');
}

void interval_print(const struct sample *sample, enum format format)
{
	if (format == FORMAT_JSON)
		write_json(sample);
	else
		write_text(sample);
	(void)fflush(stdout);
}
