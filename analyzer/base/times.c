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
	/* Other spellings, which we read and never write. The first two differ in their letter. */
	{ "\u00b5s", 1000 },
	{ "\u03bcs", 1000 },
	{ "sec", NS_PER_SECOND },
	{ "min", 60 * NS_PER_SECOND },
};

/* The digits after a decimal point, as that fraction of `whole`. */
static uint64_t fraction_of(uint64_t whole, const char *digits)
{
	uint64_t ns = 0;

	for (size_t i = strspn(digits, DIGITS); i > 0; i--)
		ns = (ns + (digits[i - 1] - '0') * whole) / 10;
	return ns;
}

/* Reads a number and its unit, and moves past them. A value that is too large gives TIME_MAX. */
static const struct unit *read_term(const char **text, uint64_t *ns)
{
	const char *point = *text + strspn(*text, DIGITS);
	const char *fraction = *point == '.' ? point + 1 : point;
	const char *end = fraction + strspn(fraction, DIGITS);
	const char *name = end + strspn(end, " ");
	size_t length = strcspn(name, DIGITS " ");
	uint64_t whole = g_ascii_strtoull(*text, NULL, 10);

	if (point == *text && end == fraction)
		return NULL;
	for (const struct unit *unit = units; unit < units + G_N_ELEMENTS(units); unit++) {
		if (strlen(unit->name) != length || strncmp(name, unit->name, length) != 0)
			continue;
		*ns = whole < TIME_MAX / unit->ns
			      ? whole * unit->ns + fraction_of(unit->ns, fraction)
			      : TIME_MAX;
		*text = name + length + strspn(name + length, " ");
		return unit;
	}
	return NULL;
}

bool duration_parse(const char *text, uint64_t *ns, GError **err)
{
	g_autofree char *trimmed = g_strstrip(g_strdup(text));
	/* Zero is the same in every unit. */
	const char *rest = strcmp(trimmed, "0") ? trimmed : "0s";
	uint64_t total = 0, previous_unit = UINT64_MAX, term;

	do {
		const struct unit *unit = read_term(&rest, &term);

		if (!unit || unit->ns >= previous_unit)
			return error_set(
				err,
				"'%s' is not a duration: give a number and a unit (ns, us, ms, s, m or h), such as 5ms or 1m30s",
				text);
		previous_unit = unit->ns;
		total += term;
		if (total >= TIME_MAX)
			return error_set(err, "'%s' is too long a duration", text);
	} while (*rest);
	*ns = total;
	return true;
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

/* "15:48:53.316436435", as nanoseconds since midnight. */
static bool time_of_day_parse(const char *text, int64_t *ns)
{
	g_autofree char *date = g_strdup_printf("1970-01-01T%sZ", text);

	return strchr(text, ':') && date_parse(date, ns);
}

bool time_parse(const char *text, struct time_spec *spec, GError **err)
{
	/* babeltrace2 prints a time in brackets. */
	g_autofree char *bare = g_strstrip(g_strdelimit(g_strdup(text), "[]", ' '));
	guint64 ns;

	if (duration_parse(bare, &ns, NULL)) {
		*spec = (struct time_spec){ TIME_FROM_START, (int64_t)ns };
		return true;
	}
	if (strlen(bare) >= MIN_EPOCH_DIGITS &&
	    g_ascii_string_to_unsigned(bare, 10, 0, TIME_MAX, &ns, NULL)) {
		*spec = (struct time_spec){ TIME_ABSOLUTE, (int64_t)ns };
		return true;
	}
	spec->kind = TIME_OF_DAY;
	if (time_of_day_parse(bare, &spec->ns))
		return true;
	spec->kind = TIME_ABSOLUTE;
	return date_parse(bare, &spec->ns) ||
	       error_set(
		       err,
		       "'%s' is not a time: give an offset from the trace's start (1.5s), a time of day (15:48:53.3), a date (2026-01-31T12:00:00.5Z) or nanoseconds since the epoch",
		       text);
}

/* The first moment from `earliest` on at which the local clock shows this time. */
static int64_t next_time_of_day(int64_t since_midnight, int64_t earliest)
{
	time_t seconds = earliest / NS_PER_SECOND;
	int of_day = (int)(since_midnight / NS_PER_SECOND);
	struct tm first;

	localtime_r(&seconds, &first);
	for (int days = 0;; days++) {
		struct tm local = { .tm_year = first.tm_year,
				    .tm_mon = first.tm_mon,
				    .tm_mday = first.tm_mday + days,
				    .tm_hour = of_day / 3600,
				    .tm_min = of_day / 60 % 60,
				    .tm_sec = of_day % 60,
				    .tm_isdst = -1 };
		int64_t ns = mktime(&local) * NS_PER_SECOND + since_midnight % NS_PER_SECOND;

		if (ns >= earliest || days)
			return ns;
	}
}

int64_t time_resolve(struct time_spec spec, int64_t start, int64_t if_unset)
{
	switch (spec.kind) {
	case TIME_FROM_START:
		return MIN(start + spec.ns, TIME_MAX);
	case TIME_OF_DAY:
		return next_time_of_day(spec.ns, start - TIME_OF_DAY_MARGIN);
	case TIME_ABSOLUTE:
		return spec.ns;
	default:
		return if_unset;
	}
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
