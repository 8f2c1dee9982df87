// SPDX-License-Identifier: GPL-2.0-only
/* The doctor command. */
#include "base/text.h"
#include "cli/command.h"
#include "host/checks/checks.h"
#include "output/document.h"

static const struct {
	const char *name, *color;
} verdicts[] = {
	[VERDICT_OK] = { "ok", "\033[32m" },
	[VERDICT_WARN] = { "warn", "\033[33m" },
	[VERDICT_FAIL] = { "fail", "\033[1;31m" },
};

static const char *const formats[] = { [FORMAT_TEXT] = "text", [FORMAT_JSON] = "json", NULL };
static int output_format;

struct row {
	const char *name, *status;
	struct finding finding;
};

struct checkup {
	int32_t schema;
	GArray *checks; /* struct row */
	bool ready;
};

static const struct column row_members[] = {
	{ MEMBER(struct row, name) },
	{ MEMBER(struct row, status) },
	{ MEMBER_AS("detail", struct row, finding.detail) },
	{ MEMBER_AS("fix", struct row, finding.fix) },
	{},
};

static const struct column members[] = {
	{ MEMBER(struct checkup, schema) },
	{ ROWS_AS("checks", struct checkup, checks, row_members) },
	{ MEMBER(struct checkup, ready) },
	{},
};

static void clear_row(void *row)
{
	finding_clear(&((struct row *)row)->finding);
}

static void print_row(const struct row *row)
{
	bool color = text_wants_color(stdout);

	printf("%s%-4s%s  %-16s  %s\n", color ? verdicts[row->finding.verdict].color : "",
	       row->status, color ? "\033[0m" : "", row->name, row->finding.detail);
	if (row->finding.fix)
		printf("%24sfix: %s\n", "", row->finding.fix);
}

static int run(int argc, char **argv)
{
	g_autoptr(GArray) rows = g_array_new(false, false, sizeof(struct row));
	struct checkup checkup = { .schema = 1, .checks = rows };
	unsigned int failed = 0;

	g_array_set_clear_func(rows, clear_row);
	for (const struct check *check = checks; check->name; check++) {
		struct row row = { .name = check->name };

		check->run(&row.finding);
		row.status = verdicts[row.finding.verdict].name;
		failed += row.finding.verdict == VERDICT_FAIL;
		g_array_append_val(rows, row);
		/* Text is printed as it goes, since a check may have to wait for the daemon. */
		if (output_format == FORMAT_TEXT)
			print_row(&row);
	}
	checkup.ready = !failed;
	if (output_format != FORMAT_TEXT)
		document_write(stdout, &(struct document){ .data = &checkup, .members = members },
			       output_format);
	else if (failed)
		printf("\nNot ready to record: %u failed. Fix them from the top.\n", failed);
	else
		puts("\nReady to record.");
	return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

static const struct command_option options[] = {
	{ .name = "format",
	  .type = OPTION_CHOICE,
	  .value = &output_format,
	  .choices = formats,
	  .help = "the output's format (default: text)" },
	{},
};

static const struct command_example examples[] = {
	{ "lttng-kvm doctor", "See why record can't start" },
	{},
};

static const struct command doctor_command = {
	.name = "doctor",
	.arguments = "",
	.summary = "check that this host can record",
	.description = "Checks KVM, LTTng and our module, and prints the command that fixes each "
		       "problem. It changes nothing. The exit status is 1 if a check fails; "
		       "warnings don't count.",
	.options = options,
	.examples = examples,
	.run = run,
};
COMMAND_REGISTER(doctor_command)
