// SPDX-License-Identifier: GPL-2.0-only
#include <inttypes.h>

#include "output/table.h"
#include "views/documents/documents.h"

#define BAR "########################################"

#define MAX_REGISTERS_SHOWN 8

#define ROW(name) MEMBER(struct report_row, name)
#define IF(name) ONLY_IF(struct report_row, name)
#define IF_TIMED KNOWN_IF(struct report_row, timed)

static const struct column bucket_members[] = {
	{ MEMBER(struct report_bucket, from_ns) },
	{ MEMBER(struct report_bucket, to_ns) },
	{ MEMBER(struct report_bucket, count) },
	{},
};

static const struct column reason_members[] = {
	{ MEMBER(struct report_reason, name) },
	{ MEMBER(struct report_reason, count) },
	{},
};

static const struct column columns[] = {
	{ ROW(host), IF(host) },
	VM_COLUMNS(struct report_row, IF(has_vm)),
	VCPU_COLUMNS(struct report_row, IF(has_vcpu)),
	{ ROW(name) },
	{ ROW(id) },
	{ ROW(access), IF(access) },
	{ ROW(halt) },
	{ ROW(count) },
	{ ROW(timed) },
	{ ROW(count_percent) },
	{ ROW(time_percent), .shape = SHAPE_NESTED },
	{ ROW(total_ns) },
	{ ROW(time_percent), .shape = SHAPE_FLAT },
	{ ROW(min_ns), IF_TIMED },
	{ ROW(mean_ns), IF_TIMED },
	{ ROW(p50_ns), IF_TIMED },
	{ ROW(p99_ns), IF_TIMED },
	{ ROW(max_ns), IF_TIMED },
	{ ROW(polling_ns), IF(has_halt_parts) },
	{ ROW(asleep_ns), .shape = SHAPE_NESTED },
	/* CSV was released with this column here, and only in a table with halts. */
	{ ROW(asleep_ns), .shape = SHAPE_FLAT, IF(beside_halts) },
	{ ROW(handling_ns), IF(has_halt_parts) },
	{ ROW(nested), .appended = true },
	{ ROW(kvm_ns), .appended = true },
	{ ROW(vmm_ns), .appended = true },
	{ ROW(preempted_ns), .appended = true },
	{ ROW(unknown_ns), .appended = true },
	{ ROW(asleep_ns), .shape = SHAPE_FLAT, .appended = true, IF(beside_no_halt) },
	{ ROW(symbol), .appended = true },
	{ ROW(device), .appended = true },
	{ ROW(module), .appended = true, IF(is_code) },
	{ ROW(process), .appended = true, IF(is_code) },
	{ ROW(mode), .appended = true, IF(is_code) },
	{ ROW(reason), .appended = true, IF(is_code) },
	{ ROWS_AS("reasons", struct report_row, reasons, reason_members), IF(reasons) },
	{ ROWS_AS("registers", struct report_row, registers, columns), IF(registers) },
	{ ROWS_AS("histogram", struct report_row, histogram, bucket_members), IF(histogram) },
	{ ROW(per_second), .shape = SHAPE_NESTED, IF(has_rate) },
	{ ROW(open), .shape = SHAPE_NESTED, IF(has_rate) },
	{ ROW(open_ns), .shape = SHAPE_NESTED, IF(open) },
	{},
};

static const struct column members[] = {
	RESULT_MEMBERS(columns),
	{ MEMBER(struct report_result, event) },
	PERIOD_MEMBERS(struct result),
	{ MEMBER(struct report_result, unseen) },
	{ MEMBER(struct report_result, lost_exits) },
	{ MEMBER(struct report_result, rows_left_out) },
	{},
};

/* A row with no timed exit shows dashes, not zeroes. */
static const struct column text_columns[] = {
	{ ROW(host), "HOST", UNIT_TEXT },
	VM_COLUMNS(struct report_row),
	VCPU_COLUMNS(struct report_row),
	{ ROW(label), "NAME", UNIT_TEXT },
	{ ROW(device), "DEVICE", UNIT_TEXT },
	{ ROW(symbol), "SYMBOL", UNIT_TEXT },
	{ ROW(module), "MODULE", UNIT_TEXT },
	{ ROW(process), "PROCESS", UNIT_TEXT },
	{ ROW(mode), "MODE", UNIT_TEXT },
	{ ROW(reason), "REASON", UNIT_TEXT },
	{ ROW(count), "COUNT", UNIT_NUMBER },
	{ ROW(count_percent), "COUNT%", UNIT_PERCENT },
	{ ROW(total_ns), "TIME", UNIT_DURATION, IF(timed) },
	{ ROW(time_percent), "TIME%", UNIT_PERCENT, IF(timed) },
	{ ROW(min_ns), "MIN", UNIT_DURATION, IF(timed) },
	{ ROW(mean_ns), "MEAN", UNIT_DURATION, IF(timed) },
	{ ROW(p50_ns), "P50", UNIT_DURATION, IF(timed) },
	{ ROW(p99_ns), "P99", UNIT_DURATION, IF(timed) },
	{ ROW(max_ns), "MAX", UNIT_DURATION, IF(timed) },
	{ ROW(polling_ns), "POLLING", UNIT_DURATION, IF(has_halt_parts) },
	{ ROW(asleep_ns), "ASLEEP", UNIT_DURATION, IF(has_halt_parts) },
	{ ROW(handling_ns), "HANDLING", UNIT_DURATION, IF(has_halt_parts) },
	{},
};

static void append_id(GString *title, const char *what, struct optional_int id)
{
	if (id.known)
		g_string_append_printf(title, ", %s %" PRId64, what, id.value);
}

static void write_histogram(FILE *out, const struct report_row *row)
{
	g_autoptr(GString) title = g_string_new(row->label);
	const struct report_bucket *buckets;
	uint64_t most = 1;

	if (!row->histogram || !row->histogram->len)
		return;
	if (row->host)
		g_string_append_printf(title, ", host %s", row->host);
	append_id(title, "pid", row->owner.pid);
	append_id(title, "vcpu", row->owner.vcpu);
	append_id(title, "tid", row->owner.tid);
	fputc('\n', out);
	heading_write(out, "%s", title->str);
	buckets = row_at(row->histogram, 0);
	for (unsigned int i = 0; i < row->histogram->len; i++)
		most = MAX(most, buckets[i].count);
	for (unsigned int i = 0; i < row->histogram->len; i++) {
		uint64_t count = buckets[i].count;

		fprintf(out, "%10s to %-10s %10" PRIu64 "%s%.*s\n",
			duration_text(buckets[i].from_ns).text,
			duration_text(buckets[i].to_ns).text, count, count ? " " : "",
			(int)((count * strlen(BAR) + most - 1) / most), BAR);
	}
}

/* A device's first registers go under it, indented. `texts` keeps their labels. */
static void append_device(GArray *rows, const struct report_row *device, GPtrArray *texts)
{
	const GArray *registers = device->registers;
	struct report_row line = *device;

	line.device = NULL;
	g_array_append_val(rows, line);
	for (unsigned int i = 0; i < MIN(registers->len, MAX_REGISTERS_SHOWN); i++) {
		line = g_array_index(registers, struct report_row, i);
		line.label = g_strdup_printf("  %s%s%s", line.name, line.symbol ? ": " : "",
					     line.symbol ?: "");
		g_ptr_array_add(texts, (char *)line.label);
		line.host = device->host;
		line.device = line.symbol = NULL;
		g_array_append_val(rows, line);
	}
}

static void write_text(FILE *out, const void *data)
{
	g_autoptr(GArray) work = g_array_new(false, false, sizeof(struct report_row));
	g_autoptr(GArray) halts = g_array_new(false, false, sizeof(struct report_row));
	g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
	const struct report_result *report = data;
	const GArray *rows = report->common.rows;
	bool has_more = false;

	for (unsigned int i = 0; i < rows->len; i++) {
		const struct report_row *row = row_at(rows, i);

		if (row->registers)
			append_device(work, row, texts);
		else
			g_array_append_vals(row->halt ? halts : work, row, 1);
		has_more |= row->registers && row->registers->len > MAX_REGISTERS_SHOWN;
	}
	fprintf(out, "%" PRIu64 " %s in %s, %" PRIu64 " timed.\n", report->count, report->counted,
		duration_text(report->common.period.recorded_ns).text, report->timed);
	if (report->unseen)
		fprintf(out,
			"Unseen exits: %" PRIu64
			". They took place, and no tracepoint showed them.\n",
			report->unseen);
	if (report->lost_exits)
		fprintf(out, "Lost exits: %" PRIu64 ". KVM counted them while events were lost.\n",
			report->lost_exits);
	if (work->len) {
		fputc('\n', out);
		table_write(out, work, text_columns);
	}
	if (halts->len) {
		fputs("\nHalts, in which the guest had nothing to do:\n", out);
		table_write(out, halts, text_columns);
	}
	if (has_more)
		fprintf(out,
			"\nA device shows its first %d registers. --event ioport and mmio list all.\n",
			MAX_REGISTERS_SHOWN);
	if (report->rows_left_out)
		fprintf(out, "\n-n left out %" PRIu64 " more.\n", report->rows_left_out);
	for (unsigned int i = 0; i < rows->len; i++)
		write_histogram(out, row_at(rows, i));
}

const struct document_type report_document = { members, columns, write_text };
