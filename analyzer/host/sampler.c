// SPDX-License-Identifier: GPL-2.0-only
#include "host/sampler.h"

#include <string.h>

#include "base/text.h"
#include "host/disk.h"
#include "host/host.h"
#include "host/session.h"

/* A long interval is read in several chunks, so that little is ever on disk. */
#define CHUNK_US (2 * G_TIME_SPAN_SECOND)

struct sampler {
	char *scratch;
	struct session *session;
	struct pass *pass;
	struct analysis *by_vm, *by_vcpu;
	struct sample latest;
	gint64 interval, began, rotated; /* microseconds */
	bool rotating;
};

struct sampler *sampler_create(uint64_t interval_ns, int64_t pid, GError **err)
{
	static const struct analysis_type *const analyses[] = { &vmexit_report.type, NULL };
	struct session_config config = { .output = SESSION_CHUNKS,
					 .analyses = analyses,
					 .events = SESSION_EVENTS_SPANS,
					 .pid = pid };
	struct sampler *s = g_new0(struct sampler, 1);

	s->interval = (gint64)(interval_ns / 1000);
	s->pass = pass_create(NULL);
	s->pass->model->progress = NULL;
	s->by_vm = report_add(s->pass, &(struct report_options){ .by = BY_VM });
	s->by_vcpu = report_add(s->pass, &(struct report_options){ .by = BY_VCPU });
	config.destination = s->scratch = g_dir_make_tmp("lttng-kvm-top-XXXXXX", err);
	if (s->scratch)
		s->session = session_create(&config, err);
	if (!s->session || !session_start(s->session, err)) {
		sampler_destroy(s, NULL);
		return NULL;
	}
	s->began = s->rotated = g_get_monotonic_time();
	return s;
}

bool sampler_destroy(struct sampler *s, GError **err)
{
	bool ok = !s->session || session_destroy(s->session, err);

	if (s->scratch)
		disk_remove(s->scratch);
	result_destroy(s->latest.by_vm);
	result_destroy(s->latest.by_vcpu);
	pass_destroy(s->pass);
	g_free(s->scratch);
	g_free(s);
	return ok;
}

/* What follows QEMU's -name, or else the process's own name. NULL once it has ended. */
static char *vm_name(int pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/cmdline", pid), *words = NULL;
	gsize size = 0;

	g_file_get_contents(path, &words, &size, NULL);
	for (gsize at = 0; at < size; at += strlen(words + at) + 1) {
		const char *name;

		if (strcmp(words + at, "-name") != 0 || at + sizeof("-name") >= size)
			continue;
		name = words + at + sizeof("-name");
		if (g_str_has_prefix(name, "guest="))
			name += strlen("guest=");
		return g_strndup(name, strcspn(name, ","));
	}
	return host_read("/proc/%d/comm", pid);
}

/* `names` caches the VMs' names by pid. */
static struct report_result *take_result(struct analysis *report, gint64 elapsed, GHashTable *names)
{
	struct report_result *result = report_result(report);
	GArray *rows = result->common.rows;
	int64_t ns = MAX(elapsed, 1) * 1000;

	result->common.period.duration_ns = ns;
	for (unsigned int i = 0; i < rows->len; i++) {
		struct report_row *row = &g_array_index(rows, struct report_row, i);
		int pid = (int)row->owner.pid.value;

		if (!g_hash_table_contains(names, GINT_TO_POINTER(pid))) {
			g_autofree char *name = vm_name(pid);

			g_hash_table_insert(names, GINT_TO_POINTER(pid),
					    name ? text_safe(name) : NULL);
		}
		row->owner.vm = result_text(&result->common,
					    g_hash_table_lookup(names, GINT_TO_POINTER(pid)));
		row->has_rate = true;
		row->per_second = (double)row->count * NS_PER_SECOND / (double)ns;
	}
	report_reset(report);
	return result;
}

static void end_interval(struct sampler *s)
{
	g_autoptr(GHashTable) names = g_hash_table_new_full(NULL, NULL, NULL, g_free);

	result_destroy(s->latest.by_vm);
	result_destroy(s->latest.by_vcpu);
	s->latest.by_vm = take_result(s->by_vm, s->rotated - s->began, names);
	s->latest.by_vcpu = take_result(s->by_vcpu, s->rotated - s->began, names);
	s->began = s->rotated;
	loss_deinit(&s->pass->model->loss);
	loss_init(&s->pass->model->loss);
}

static bool rotate(struct sampler *s, GError **err)
{
	s->rotated = g_get_monotonic_time();
	s->rotating = session_rotate(s->session, err);
	return s->rotating;
}

/* Clears s->rotating if the chunk was ready. */
static bool read_chunk(struct sampler *s, GError **err)
{
	g_autofree char *chunk = NULL;
	struct trace *trace;
	bool ok;

	if (!session_take_chunk(s->session, &chunk, err))
		return false;
	if (!chunk)
		return true;
	s->rotating = false;
	if (!disk_free(chunk))
		return error_set(err, "the disk of %s is full; set TMPDIR to another", s->scratch);
	trace = trace_open(chunk, err);
	ok = trace && pass_read(s->pass, trace, err);
	if (trace)
		trace_close(trace);
	disk_remove(chunk);
	return ok;
}

bool sampler_poll(struct sampler *s, bool *fresh, GError **err)
{
	gint64 end = s->began + s->interval;

	*fresh = false;
	if (!s->rotating)
		return g_get_monotonic_time() < MIN(end, s->rotated + CHUNK_US) || rotate(s, err);
	if (!read_chunk(s, err))
		return false;
	*fresh = !s->rotating && s->rotated >= end;
	if (*fresh)
		end_interval(s);
	return true;
}

static bool await_chunk(struct sampler *s, GError **err)
{
	while (s->rotating) {
		g_usleep(20 * G_TIME_SPAN_MILLISECOND);
		if (!read_chunk(s, err))
			return false;
	}
	return true;
}

bool sampler_finish(struct sampler *s, GError **err)
{
	gint64 stopped = g_get_monotonic_time();

	if (!session_stop(s->session, err) || !await_chunk(s, err) || !rotate(s, err) ||
	    !await_chunk(s, err))
		return false;
	s->rotated = stopped;
	end_interval(s);
	return true;
}

const struct sample *sampler_latest(const struct sampler *s)
{
	return &s->latest;
}
