// SPDX-License-Identifier: GPL-2.0-only
#include "views/documents/documents.h"

/* CSV has no other place for them. */
static const struct column loss_in_each_row[] = {
	{ MEMBER_AS("lost_events", struct result, lost.events) },
	{ MEMBER_AS("lost_packets", struct result, lost.packets) },
	{},
};

void document_print(const struct document_type *type, void *data, enum format format)
{
	const struct result *result = data;
	const struct document document = {
		.data = result,
		.members = type->members,
		.rows = result->rows,
		.columns = type->columns,
		.repeated = loss_in_each_row,
		.write_text = type->write_text,
	};

	document_write(stdout, &document, format);
	if (format == FORMAT_TEXT) {
		putchar('\n');
		loss_write(stdout, &result->lost);
	} else if (result->lost.ranges) {
		fputs("lttng-kvm: warning: ", stderr);
		loss_write(stderr, &result->lost);
	}
	result_destroy(data);
}
