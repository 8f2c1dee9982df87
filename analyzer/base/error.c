// SPDX-License-Identifier: GPL-2.0-only
#include "base/error.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/progress.h"
#include "base/text.h"

#define MAX_WARNINGS 1000

void error_put(GError **err, const char *format, ...)
{
	va_list args;

	if (!err || *err)
		return;
	va_start(args, format);
	*err = g_error_new_valist(g_quark_from_static_string("lttng-kvm"), 0, format, args);
	va_end(args);
}

/* Traces are read on several threads. */
G_LOCK_DEFINE_STATIC(warnings);
static GPtrArray *warnings;

static void say(const char *prefix, const char *safe)
{
	progress_clear();
	fprintf(stderr, "lttng-kvm: %s%s\n", prefix, safe);
}

static G_GNUC_PRINTF(1, 0) char *format_safely(const char *format, va_list args)
{
	g_autofree char *raw = g_strdup_vprintf(format, args);

	return text_safe(raw);
}

void warning_lines(const char *safe)
{
	G_LOCK(warnings);
	if (!warnings)
		warnings = g_ptr_array_new_with_free_func(g_free);
	if (warnings->len <= MAX_WARNINGS &&
	    !g_ptr_array_find_with_equal_func(warnings, safe, g_str_equal, NULL)) {
		if (warnings->len == MAX_WARNINGS)
			safe = "there are more warnings than " G_STRINGIFY(MAX_WARNINGS);
		g_ptr_array_add(warnings, g_strdup(safe));
		say("warning: ", safe);
	}
	G_UNLOCK(warnings);
}

void warning(const char *format, ...)
{
	g_autofree char *safe = NULL;
	va_list args;

	va_start(args, format);
	safe = format_safely(format, args);
	va_end(args);
	warning_lines(safe);
}

GPtrArray *warnings_take(void)
{
	GPtrArray *taken;

	G_LOCK(warnings);
	taken = g_steal_pointer(&warnings);
	G_UNLOCK(warnings);
	return taken ? taken : g_ptr_array_new();
}

int fail(const char *format, ...)
{
	g_autofree char *safe = NULL;
	va_list args;

	va_start(args, format);
	safe = format_safely(format, args);
	va_end(args);
	say("", safe);
	return EXIT_FAILURE;
}

int fail_with(GError *err)
{
	fail("%s", err->message);
	g_error_free(err);
	return EXIT_FAILURE;
}
