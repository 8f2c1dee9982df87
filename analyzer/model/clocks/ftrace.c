// SPDX-License-Identifier: GPL-2.0-only
#include "model/clocks/ftrace.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

#define ADVICE "In the guest, run 'echo x86-tsc > /sys/kernel/tracing/trace_clock' and trace again"

/* TASK-PID (TGID) [CPU] FLAGS STAMP: NAME: DETAILS. Options turn the TGID and flags off. */
#define EVENT_LINE                                                                    \
	"^(.{0,64}?-\\d+) +(?:\\( *[-\\d]+\\) +)?\\[(\\d{1,6})\\] *(?:[^ :]{4,6} +)?" \
	"(\\d+)(\\.\\d+)?: *([^ :(]*):? *(.*)$"
/* ftrace's text doesn't name its clock, but a copy of trace_clock or a comment may. */
#define CLOCK_LINE                                   \
	"^(?|# *(?:trace_)?clock *[:=] *([\\w-]+)$|" \
	"(?=.*local\\b.*global\\b)[#\\w :-]*\\[([\\w-]+)\\][\\w -]*$)"
/* Blank lines, comments, stack traces and trace-cmd's heading. */
#define OTHER_LINE "^(?:$|#|=> |cpus=\\d+$|CPU \\d+ is empty$)"
#define LOST_LINE "^CPU:\\d+ \\[(?:LOST|\\d* ?EVENTS DROPPED)"

/* To the regex library the byte 0x85 would end a line, but it is part of many UTF-8 characters. */
#define LINE_FLAGS (G_REGEX_RAW | G_REGEX_DOTALL | G_REGEX_DOLLAR_ENDONLY)

/* No CPU writes two events within so few cycles. */
#define MIN_CYCLES 8

struct parser {
	const char *path;
	GRegex *event, *clock, *other, *lost;
	GStringChunk *strings;
	GArray *events;
	unsigned long line, nr_unread, first_unread;
	bool has_loss;
};

static const char *keep(struct parser *parser, GMatchInfo *match, int group)
{
	g_autofree char *text = g_match_info_fetch(match, group);

	return g_string_chunk_insert(parser->strings, text ? text : "");
}

static bool add_event(struct parser *parser, GMatchInfo *match, GError **err)
{
	g_autofree char *cpu = g_match_info_fetch(match, 2);
	g_autofree char *stamp = g_match_info_fetch(match, 3);
	g_autofree char *fraction = g_match_info_fetch(match, 4);
	struct ftrace_event event = {
		.cpu = strtoul(cpu, NULL, 10),
		.task = keep(parser, match, 1),
		.name = keep(parser, match, 5),
		.details = keep(parser, match, 6),
	};

	if (*fraction)
		return error_set(
			err,
			"%s:%lu: %s%s is in seconds, so the clock is 'local' (the default) "
			"or one like it (global, perf, mono, mono_raw, boot, tai), not "
			"x86-tsc. " ADVICE,
			parser->path, parser->line, stamp, fraction);
	if (!g_ascii_string_to_unsigned(stamp, 10, 0, UINT64_MAX, &event.tsc, NULL))
		return error_set(err, "%s:%lu: %s is too large for a TSC", parser->path,
				 parser->line, stamp);
	g_array_append_val(parser->events, event);
	return true;
}

static bool parse_line(struct parser *parser, const char *line, GError **err)
{
	g_autoptr(GMatchInfo) event = NULL;
	g_autoptr(GMatchInfo) clock = NULL;

	if (g_regex_match(parser->event, line, 0, &event))
		return add_event(parser, event, err);
	if (g_regex_match(parser->clock, line, 0, &clock)) {
		g_autofree char *name = g_match_info_fetch(clock, 1);

		return !strcmp(name, "x86-tsc") ||
		       error_set(err, "%s:%lu: the clock is '%s', not x86-tsc. " ADVICE,
				 parser->path, parser->line, name);
	}
	if (g_regex_match(parser->lost, line, 0, NULL))
		parser->has_loss = true;
	else if (!g_regex_match(parser->other, line, 0, NULL) && !parser->nr_unread++)
		parser->first_unread = parser->line;
	return true;
}

static bool parse_file(struct parser *parser, FILE *file, GError **err)
{
	g_autoptr(GString) safe = g_string_new(NULL);
	char *line = NULL;
	size_t size = 0;
	ssize_t length;
	bool ok = true;

	while (ok && (length = getline(&line, &size, file)) > 0) {
		char *text = line + (g_str_has_prefix(line, "\xef\xbb\xbf") ? 3 : 0);

		parser->line++;
		if (memchr(line, 0, length)) {
			ok = error_set(err,
				       "%s is binary or UTF-16: give the text of the guest's "
				       "/sys/kernel/tracing/trace, as ASCII or UTF-8",
				       parser->path);
			break;
		}
		g_strstrip(g_strdelimit(text, "\t", ' '));
		text_append_safe(g_string_truncate(safe, 0), text, strlen(text));
		ok = parse_line(parser, safe->str, err);
	}
	if (ok && ferror(file))
		ok = error_set(err, "can't read %s: %s", parser->path, g_strerror(errno));
	free(line);
	return ok;
}

/* Two more clocks print whole numbers: a count of events, and jiffies. */
static bool check_steps(const struct parser *parser, GError **err)
{
	const struct ftrace_event *events = (void *)parser->events->data;
	unsigned int steps = 0, small = 0, none = 0;

	for (unsigned int i = 1; i < parser->events->len; i++) {
		if (events[i].cpu != events[i - 1].cpu)
			continue;
		steps++;
		small += events[i].tsc - events[i - 1].tsc < MIN_CYCLES;
		none += events[i].tsc == events[i - 1].tsc;
	}
	return small <= steps / 2 ||
	       error_set(err, "%s: its timestamps step like the '%s' clock's, not x86-tsc. " ADVICE,
			 parser->path, none ? "uptime" : "counter");
}

static bool check_events(const struct parser *parser, GError **err)
{
	if (!parser->events->len)
		return error_set(err,
				 "%s has no ftrace event, such as "
				 "'bash-71 [000] ..... 8127361823: sched_switch: ...'",
				 parser->path);
	if (!check_steps(parser, err))
		return false;
	if (parser->nr_unread)
		warning("%s: skipped lines that are not ftrace events: %lu, from line %lu",
			parser->path, parser->nr_unread, parser->first_unread);
	if (parser->has_loss)
		warning("%s: the guest's ftrace lost events", parser->path);
	return true;
}

GArray *ftrace_read(const char *path, GStringChunk *strings, GError **err)
{
	g_autoptr(GRegex) event = g_regex_new(EVENT_LINE, LINE_FLAGS, 0, NULL);
	g_autoptr(GRegex) clock = g_regex_new(CLOCK_LINE, LINE_FLAGS, 0, NULL);
	g_autoptr(GRegex) other = g_regex_new(OTHER_LINE, LINE_FLAGS, 0, NULL);
	g_autoptr(GRegex) lost = g_regex_new(LOST_LINE, LINE_FLAGS, 0, NULL);
	g_autoptr(GArray) events = g_array_new(false, false, sizeof(struct ftrace_event));
	struct parser parser = { path, event, clock, other, lost, strings, .events = events };
	FILE *file = fopen(path, "re");
	bool ok;

	if (!file) {
		error_put(err, "can't open %s: %s", path, g_strerror(errno));
		return NULL;
	}
	ok = parse_file(&parser, file, err) && check_events(&parser, err);
	fclose(file);
	return ok ? g_steal_pointer(&events) : NULL;
}
