// SPDX-License-Identifier: GPL-2.0-only
/* What `top --batch` prints for each interval. */
#include "output/json.h"
#include "output/table.h"
#include "views/documents/documents.h"

#define ROW(name) MEMBER(struct report_row, name)

static const struct column text_columns[] = {
	VM_COLUMNS(struct report_row),		 { ROW(name), "REASON", UNIT_TEXT },
	{ ROW(count), "COUNT", UNIT_NUMBER },	 { ROW(per_second), "EXITS/S", UNIT_RATE },
	{ ROW(mean_ns), "MEAN", UNIT_DURATION }, { ROW(p99_ns), "P99", UNIT_DURATION },
	{ ROW(max_ns), "MAX", UNIT_DURATION },	 {},
};

void interval_print(const struct report_result *interval, enum format format)
{
	const struct result *result = &interval->common;
	const struct column members[] = {
		RESULT_MEMBERS(report_document.columns),
		{ MEMBER(struct report_result, event) },
		{ MEMBER_AS("end_ns", struct result, period.end_ns) },
		{ MEMBER_AS("duration_ns", struct result, period.duration_ns) },
		{ MEMBER(struct report_result, unseen) },
		{},
	};

	if (format == FORMAT_JSON) {
		json_write_line(stdout, json_add_warnings(json_from_struct(interval, members)));
	} else {
		heading_write(stdout, "%s up to %s", duration_text(result->period.duration_ns).text,
			      time_text(result->period.end_ns).text);
		table_write(stdout, result->rows, text_columns);
		loss_write(stdout, &result->lost);
		putchar('\n');
	}
	(void)fflush(stdout);
}
