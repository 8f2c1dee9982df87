// SPDX-License-Identifier: GPL-2.0-only
/* The doctor command. */
#include <sys/utsname.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/command.h"
#include "host/checks/checks.h"
#include "output/output.h"

/* In the order in which to fix them. */
static const struct {
	const char *name;
	void (*run)(struct finding *finding);
} checks[] = {
	{ "kvm", check_kvm },
	{ "headers", check_headers },
	{ "lockdown", check_lockdown },
	{ "signing", check_signing },
	{ "lttng-modules", check_lttng_modules },
	{ "stock-probe-rule", check_stock_kept_out },
	{ "stock-probe", check_stock_loaded },
	{ "module", check_our_module },
	{ "versions", check_versions },
	{ "group", check_group },
	{ "daemon", check_daemon },
	{ "bpf", check_bpf },
	{ "clock", check_clock },
};

static const struct {
	const char *name, *color;
} verdicts[] = {
	[VERDICT_OK] = { "ok", "\033[32m" },
	[VERDICT_WARN] = { "warn", "\033[33m" },
	[VERDICT_FAIL] = { "fail", "\033[1;31m" },
};

static const char *const formats[] = { [FORMAT_TEXT] = "text", [FORMAT_JSON] = "json", NULL };
static int output_format;

void found(struct finding *finding, enum verdict verdict, const char *format, ...)
{
	g_autofree char *detail = NULL;
	va_list args;

	va_start(args, format);
	detail = g_strdup_vprintf(format, args);
	va_end(args);
	finding->verdict = verdict;
	finding->detail = text_safe(detail);
}

void fix(struct finding *finding, const char *format, ...)
{
	g_autoptr(GString) step = g_string_new(format);
	va_list args;

	if (finding->fix->len)
		g_string_append(finding->fix, " && ");
	g_string_replace(step, "#", geteuid() ? "sudo " : "", 0);
	va_start(args, format);
	g_string_append_vprintf(finding->fix, step->str, args);
	va_end(args);
}

const char *kernel_release(void)
{
	static struct utsname kernel;

	uname(&kernel);
	return kernel.release;
}

static void print_finding(const char *name, const struct finding *finding)
{
	bool color = text_wants_color(stdout);

	printf("%s%-4s%s  %-16s  %s\n", color ? verdicts[finding->verdict].color : "",
	       verdicts[finding->verdict].name, color ? "\033[0m" : "", name, finding->detail);
	if (finding->fix->len)
		printf("%24sfix: %s\n", "", finding->fix->str);
}

static int run(int argc, char **argv)
{
	json_object *document = json_object_new_object(), *list;
	unsigned int failed = 0;

	put_int(document, "schema", 1);
	list = put_array(document, "checks");
	for (size_t i = 0; i < G_N_ELEMENTS(checks); i++) {
		struct finding finding = { .fix = g_string_new(NULL) };
		json_object *entry = append_object(list);

		checks[i].run(&finding);
		failed += finding.verdict == VERDICT_FAIL;
		put_text(entry, "name", checks[i].name);
		put_text(entry, "status", verdicts[finding.verdict].name);
		put_text(entry, "detail", finding.detail);
		put_text(entry, "fix", finding.fix->len ? finding.fix->str : NULL);
		if (output_format == FORMAT_TEXT)
			print_finding(checks[i].name, &finding);
		g_string_free(finding.fix, true);
		g_free(finding.detail);
	}
	put_bool(document, "ready", !failed);
	if (output_format == FORMAT_JSON)
		output_json(stdout, document);
	else if (failed)
		printf("\nNot ready to record: %u failed. Fix them from the top.\n", failed);
	else
		puts("\nReady to record.");
	json_object_put(document);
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
