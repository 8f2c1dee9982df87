// SPDX-License-Identifier: GPL-2.0-only
#include "base/error.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/progress.h"
#include "base/text.h"

void error_put(GError **err, const char *format, ...)
{
	va_list args;

	if (!err || *err)
		return;
	va_start(args, format);
	*err = g_error_new_valist(g_quark_from_static_string("lttng-kvm"), 0, format, args);
	va_end(args);
}

static G_GNUC_PRINTF(2, 0) void say(const char *prefix, const char *format, va_list args)
{
	g_autofree char *raw = g_strdup_vprintf(format, args);
	g_autofree char *safe = text_safe(raw);

	progress_clear();
	fprintf(stderr, "lttng-kvm: %s%s\n", prefix, safe);
}

void warning(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	say("warning: ", format, args);
	va_end(args);
}

int fail(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	say("", format, args);
	va_end(args);
	return EXIT_FAILURE;
}

int fail_with(GError *err)
{
	fail("%s", err->message);
	g_error_free(err);
	return EXIT_FAILURE;
}
