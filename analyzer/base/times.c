// SPDX-License-Identifier: GPL-2.0-only
#include "base/times.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#define DIGITS "0123456789"
/* A shorter number is more likely a duration whose unit was forgotten. */
#define MIN_EPOCH_DIGITS 13

static const struct unit {
	const char *name;
	uint64_t ns;
} units[] = {
	{ "ns", 1 },
	{ "us", 1000 },
	{ "ms", 1000000 },
	{ "s", NS_PER_SECOND },
	{ "m", 60 * NS_PER_SECOND },
	{ "h", 3600 * NS_PER_SECOND },
};

/* The digits after a decimal point, as that fraction of `whole`. */
static uint64_t fraction_of(uint64_t whole, const char *digits)
{
	uint64_t ns = 0;

	for (size_t i = strspn(digits, DIGITS); i > 0; i--)
		ns = (ns + (digits[i - 1] - '0') * whole) / 10;
	return ns;
}

bool duration_parse(const char *text, uint64_t *ns, GError **err)
{
	const char *point = text + strspn(text, DIGITS);
	const char *fraction = *point == '.' ? point + 1 : point;
	const char *unit = fraction + strspn(fraction, DIGITS);
	bool has_digits = point > text || unit > fraction;

	for (size_t i = 0; has_digits && i < G_N_ELEMENTS(units); i++) {
		uint64_t whole = g_ascii_strtoull(text, NULL, 10);

		if (strcmp(unit, units[i].name) != 0)
			continue;
		if (whole >= TIME_MAX / units[i].ns)
			return error_set(err, "'%s' is too long a duration", text);
		*ns = whole * units[i].ns + fraction_of(units[i].ns, fraction);
		return true;
	}
	return error_set(
		err,
		"'%s' is not a duration: give a number and a unit (ns, us, ms, s, m or h), such as 5ms",
		text);
}

static bool date_parse(const char *text, int64_t *ns)
{
	const char *point = strpbrk(text, ".,");
	g_autoptr(GTimeZone) local = g_time_zone_new_local();
	g_autoptr(GString) whole = g_string_new(text);
	g_autoptr(GDateTime) date = NULL;
	int64_t seconds;

	/* GLib keeps only microseconds. */
	if (point)
		g_string_erase(whole, point - text, 1 + (gssize)strspn(point + 1, DIGITS));
	date = g_date_time_new_from_iso8601(whole->str, local);
	seconds = date ? g_date_time_to_unix(date) : -1;
	if (seconds < 0 || seconds >= TIME_MAX / NS_PER_SECOND)
		return false;
	*ns = seconds * NS_PER_SECOND +
	      (point ? (int64_t)fraction_of(NS_PER_SECOND, point + 1) : 0);
	return true;
}

bool time_parse(const char *text, struct time_spec *spec, GError **err)
{
	guint64 ns;

	if (duration_parse(text, &ns, NULL)) {
		*spec = (struct time_spec){ TIME_FROM_START, (int64_t)ns };
		return true;
	}
	spec->kind = TIME_ABSOLUTE;
	if (strlen(text) >= MIN_EPOCH_DIGITS &&
	    g_ascii_string_to_unsigned(text, 10, 0, TIME_MAX, &ns, NULL)) {
		spec->ns = (int64_t)ns;
		return true;
	}
	return date_parse(text, &spec->ns) ||
	       error_set(
		       err,
		       "'%s' is not a time: give an offset from the trace's start (1.5s), a date (2026-01-31T12:00:00.5Z) or nanoseconds since the epoch",
		       text);
}

int64_t time_resolve(struct time_spec spec, int64_t start, int64_t if_unset)
{
	if (spec.kind == TIME_UNSET)
		return if_unset;
	return spec.kind == TIME_ABSOLUTE ? spec.ns : MIN(start + spec.ns, TIME_MAX);
}

struct time_text duration_text(uint64_t ns)
{
	const struct unit *unit = units;
	struct time_text out;

	while (unit->ns < NS_PER_SECOND && ns >= unit[1].ns)
		unit++;
	snprintf(out.text, sizeof(out.text), "%.*f %s", unit == units ? 0 : 2,
		 (double)ns / (double)unit->ns, unit->name);
	return out;
}

struct time_text time_text(int64_t ns)
{
	time_t seconds = MAX(ns, 0) / NS_PER_SECOND;
	struct time_text out;
	struct tm tm;
	size_t n = strftime(out.text, sizeof(out.text), "%FT%T", gmtime_r(&seconds, &tm));

	snprintf(out.text + n, sizeof(out.text) - n, ".%09dZ", (int)(MAX(ns, 0) % NS_PER_SECOND));
	return out;
}
