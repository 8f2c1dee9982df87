// SPDX-License-Identifier: GPL-2.0-only
#include "base/outfile.h"
#include "cli/shared_options.h"
#include "views/page/summary.h"

static const unsigned char page_html[] = {
#include "page.html.h"
	0
};
static const unsigned char page_css[] = {
#include "page.css.h"
	0
};
static const unsigned char page_js[] = {
#include "page.js.h"
	0
};

static struct filter filter = FILTER_ALL;
static const char *output;

static void write_page(FILE *out, json_object *summary)
{
	fprintf(out, "%s<style>\n%s</style>\n", page_html, page_css);
	fputs("<script id=\"data\" type=\"application/json\">", out);
	/* With no "<", no text from the trace can end the element. */
	for (const char *c = json_object_to_json_string_ext(summary, JSON_C_TO_STRING_PLAIN); *c;
	     c++) {
		if (*c == '<')
			fputs("\\u003c", out);
		else
			fputc(*c, out);
	}
	fprintf(out, "</script>\n<script>\n%s</script>\n", page_js);
}

static bool write_trace(FILE *out, const char *path, GError **err)
{
	struct trace *trace = trace_open(path, err);
	json_object *summary;

	if (!trace)
		return false;
	summary = summary_read(trace, &filter, err);
	trace_close(trace);
	if (!summary)
		return false;
	write_page(out, summary);
	json_object_put(summary);
	return true;
}

static int run(int argc, char **argv)
{
	GError *err = NULL;
	FILE *out;

	if (!filter_is_ordered(&filter))
		return usage_error(FILTER_DISORDER);
	if (!output)
		return usage_error("html needs -o FILE");
	out = outfile_create(output, &err);
	if (!out)
		return fail_with(err);
	if (!write_trace(out, argv[0], &err)) {
		outfile_abandon(out, output);
		return fail_with(err);
	}
	return outfile_finish(out, output, &err) ? EXIT_SUCCESS : fail_with(err);
}

static const struct command_option options[] = {
	{ .name = "output",
	  .letter = 'o',
	  .type = OPTION_PATH,
	  .value = &output,
	  .argument = "FILE",
	  .help = "the file to create, or - for standard output" },
	FILTER_OPTIONS(filter),
	{},
};

static const struct command_example examples[] = {
	{ "lttng-kvm html trace -o report.html", "A page to attach to a bug report." },
	{},
};

static const struct command html = {
	.name = "html",
	.arguments = "TRACE",
	.summary = "write the reports as one web page",
	.description = "The page shows exits over time, latency histograms, where vCPU time went "
		       "and the slowest exits, for all VMs or for one. It marks where events were "
		       "lost, needs no network, and stays under 5 MB.",
	.options = options,
	.examples = examples,
	.min_arguments = 1,
	.max_arguments = 1,
	.run = run,
};
COMMAND_REGISTER(html)
