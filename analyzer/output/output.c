// SPDX-License-Identifier: GPL-2.0-only
#include "output/output.h"

#include <inttypes.h>

#include "base/times.h"

#define MAX_RANGES_SHOWN 10

const char *const format_names[] = { "text", "json", "csv", NULL };

void output_json(FILE *out, json_object *document)
{
	fprintf(out, "%s\n",
		json_object_to_json_string_ext(document, JSON_C_TO_STRING_PRETTY |
								 JSON_C_TO_STRING_SPACED |
								 JSON_C_TO_STRING_NOSLASHESCAPE));
}

static void write_range(FILE *out, json_object *range)
{
	const char *kind = get_text(range, "kind");

	fprintf(out, "  %s to %s: ", time_text((int64_t)get_uint(range, "begin_ns")).text,
		time_text((int64_t)get_uint(range, "end_ns")).text);
	if (!strcmp(kind, "damaged"))
		fputs("a damaged file\n", out);
	else if (!strcmp(kind, "gaps"))
		fputs("an event could not be recorded\n", out);
	else if (!get_uint(range, "count"))
		fprintf(out, "%s may have been lost\n", kind);
	else
		fprintf(out, "%" PRIu64 " %s\n", get_uint(range, "count"), kind);
}

void output_loss(FILE *out, json_object *lost)
{
	json_object *ranges = json_object_object_get(lost, "ranges");
	size_t count = ranges ? json_object_array_length(ranges) : 0;
	uint64_t end = 0;

	fprintf(out, "Lost: %" PRIu64 " events, %" PRIu64 " packets", get_uint(lost, "events"),
		get_uint(lost, "packets"));
	if (get_uint(lost, "gaps"))
		fprintf(out, ", %" PRIu64 " gaps in recording", get_uint(lost, "gaps"));
	if (get_uint(lost, "damaged"))
		fprintf(out, ", %" PRIu64 " damaged stretches", get_uint(lost, "damaged"));
	fputs(count ? ". Counts may be low, and no duration spans these times:\n" : ".\n", out);
	for (size_t i = 0; i < count; i++) {
		if (i < MAX_RANGES_SHOWN)
			write_range(out, json_object_array_get_idx(ranges, i));
		end = MAX(end, get_uint(json_object_array_get_idx(ranges, i), "end_ns"));
	}
	if (count > MAX_RANGES_SHOWN)
		fprintf(out, "  and %zu more, until %s\n", count - MAX_RANGES_SHOWN,
			time_text((int64_t)end).text);
}

void output_document(json_object *document, enum format format, const struct column *columns,
		     void (*text)(json_object *document))
{
	json_object *lost = json_object_object_get(document, "lost");

	if (format == FORMAT_JSON)
		output_json(stdout, document);
	else if (format == FORMAT_CSV)
		output_csv(stdout, document, columns);
	else if (text)
		text(document);
	else
		output_table(stdout, document_rows(document), columns);
	if (format == FORMAT_TEXT) {
		putchar('\n');
		output_loss(stdout, lost);
	} else if (json_object_object_get(lost, "ranges")) {
		fputs("lttng-kvm: warning: ", stderr);
		output_loss(stderr, lost);
	}
}
