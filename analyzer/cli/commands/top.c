// SPDX-License-Identifier: GPL-2.0-only
/* The top command. */
#include <unistd.h>

#include "cli/command.h"
#include "compat/lttng-ctl.h"
#include "host/host.h"
#include "host/live/meter.h"
#include "host/live/span_meter.h"
#include "host/signals.h"
#include "host/status.h"
#include "host/vms.h"
#include "views/documents/documents.h"
#include "views/screen.h"

#define TICK_MS 50

static const char *const formats[] = { [FORMAT_TEXT] = "text", [FORMAT_JSON] = "json", NULL };

static uint64_t interval = NS_PER_SECOND;
static int64_t iterations;
static GArray *pids;
static GPtrArray *vm_names;
static bool batch;
static int format;

static const struct command_option options[] = {
	{ .name = "interval",
	  .letter = 'd',
	  .type = OPTION_DURATION,
	  .value = &interval,
	  .argument = "TIME",
	  .help = "the time between updates (default: 1s)" },
	{ .name = "iterations",
	  .letter = 'n',
	  .type = OPTION_NUMBER,
	  .value = &iterations,
	  .argument = "N",
	  .min = 1,
	  .help = "stop after this many updates" },
	{ .name = "vm",
	  .type = OPTION_LIST,
	  .value = &vm_names,
	  .argument = "NAME",
	  .help = "only the running VMs of these names; repeat it, or give a list" },
	{ .name = "pid",
	  .letter = 'p',
	  .type = OPTION_IDS,
	  .value = &pids,
	  .argument = "PID",
	  .min = 1,
	  .help = "only the VMs of these processes; repeat it, or give a list" },
	{ .name = "batch",
	  .letter = 'b',
	  .type = OPTION_FLAG,
	  .value = &batch,
	  .help = "print each interval, for scripts" },
	{ .name = "format",
	  .type = OPTION_CHOICE,
	  .value = &format,
	  .choices = formats,
	  .help = "with --batch; json is one line an interval" },
	{},
};

/* One of the two meters. */
struct source {
	struct meter *meter;
	struct span_meter *spans;
	gint64 read_at;
};

static bool open_source(struct source *source, GError **err)
{
	source->meter = meter_open(err);
	if (!source->meter && HAVE_LTTNG_CTL && host_our_probe_loaded()) {
		warning("%s. For now, top records a span for each exit. That costs more, and shows no shares of time, and no vCPU that is quiet or stuck",
			(*err)->message);
		g_clear_error(err);
		source->spans = span_meter_open(pids, err);
	}
	source->read_at = g_get_monotonic_time();
	return source->meter || source->spans;
}

/* How long to wait before looking again; 0 at the interval's end. */
static int ms_to_wait(const struct source *source)
{
	int left = interval_ms_left(source->read_at, interval);

	return MIN(left, TICK_MS);
}

static bool poll_source(const struct source *source, GError **err)
{
	return !HAVE_LTTNG_CTL || source->meter || span_meter_poll(source->spans, err);
}

static struct sample *take_sample(struct source *source, GError **err)
{
	int64_t now = g_get_real_time() * 1000;
	g_autoptr(reading_t) news = NULL;

	source->read_at = g_get_monotonic_time();
	news = HAVE_LTTNG_CTL && source->spans ? span_meter_read(source->spans, err)
					       : meter_read(source->meter, err);
	return news ? sample_create(news, pids, now) : NULL;
}

static bool run_batch(struct source *source, GError **err)
{
	bool goes_on = true;
	int64_t printed = 0;

	say("Watching VM exits. %sCtrl-C stops.",
	    format == FORMAT_TEXT ? "P99 is an estimate, and MAX an upper bound. " : "");
	while (goes_on) {
		struct sample *sample;

		goes_on = !signals_wait(ms_to_wait(source));
		if (goes_on && ms_to_wait(source)) {
			if (!poll_source(source, err))
				return false;
			continue;
		}
		/* After a signal too, so that the intervals add up to every exit until then. */
		sample = take_sample(source, err);
		if (!sample)
			return false;
		interval_print(sample, format);
		result_destroy(sample);
		goes_on &= ++printed != iterations && !ferror(stdout);
	}
	return true;
}

static bool run_screen(struct source *source, GError **err)
{
	struct screen *screen = screen_open(err);
	int64_t shown = 0;
	bool ok = true;

	if (!screen)
		return false;
	/* A terminal that has hung up is no longer one, and its reads don't wait. */
	while (ok && isatty(STDIN_FILENO) && screen_handle_key(screen, ms_to_wait(source)) &&
	       !signals_wait(0)) {
		struct sample *sample;

		if (ms_to_wait(source)) {
			ok = poll_source(source, err);
			continue;
		}
		sample = take_sample(source, err);
		ok = sample;
		if (ok)
			screen_show(screen, sample);
		if (++shown == iterations)
			break;
	}
	screen_close(screen);
	return ok;
}

static int run(int argc, char **argv)
{
	struct source source = {};
	GError *err = NULL;
	bool ok;

	if (interval < METER_MIN_INTERVAL)
		return usage_error("--interval must be at least %s",
				   duration_text(METER_MIN_INTERVAL).text);
	if (!batch && format != FORMAT_TEXT)
		return usage_error("--format needs --batch");
	if (!batch && !(isatty(STDIN_FILENO) && isatty(STDOUT_FILENO)))
		return usage_error("top needs a terminal; for scripts, use --batch");
	if (!vms_resolve(&pids, vm_names, &err))
		return fail_with(err);
	signals_hold();
	if (!open_source(&source, &err))
		return host_cannot_start(err);
	ok = batch ? run_batch(&source, &err) : run_screen(&source, &err);
	if (HAVE_LTTNG_CTL && source.spans)
		ok &= span_meter_close(source.spans, ok ? &err : NULL);
	else
		meter_close(source.meter);
	signals_release();
	return ok ? EXIT_SUCCESS : fail_with(err);
}

static const struct command_example examples[] = {
	{ "lttng-kvm top", "Watch every VM" },
	{ "lttng-kvm top --batch -n 6 -d 10s --format json", "A minute of figures, for a script" },
	{},
};

static const struct command top_command = {
	.name = "top",
	.arguments = "",
	.summary = "show exit rates and latency, live",
	.description =
		"Shows where each VM's time goes, and its exits by reason. An exit counts in the "
		"interval in which it ends. Until then, one that has lasted half a second is shown as "
		"open. Counts and means are exact; percentiles and extremes come from buckets.\n"
		"Keys: s, < and > choose the column to sort by, and r reverses it; / filters by "
		"pid, VM or reason; Enter opens a VM's vCPUs, and Esc goes back; q quits.",
	.options = options,
	.examples = examples,
	.run = run,
};
COMMAND_REGISTER(top_command)
