// SPDX-License-Identifier: GPL-2.0-only
#include "views/page/page.h"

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

bool page_write(FILE *out, struct trace *trace, const struct filter *filter, GError **err)
{
	json_object *summary = summary_read(trace, filter, err);

	if (!summary)
		return false;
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
	json_object_put(summary);
	return true;
}
