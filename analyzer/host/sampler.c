// SPDX-License-Identifier: GPL-2.0-only
#include "host/sampler.h"

#include "host/disk.h"
#include "host/session.h"
#include "host/status.h"

/* A long interval is read in several chunks, so that little is ever on disk. */
#define CHUNK_US (2 * G_TIME_SPAN_SECOND)

struct sampler {
	char *scratch;
	struct facts *facts;
	struct session *session;
	struct vm_names *names;
	struct pass *pass;
	struct analysis *by_vm, *by_vcpu;
	struct sample latest;
	gint64 interval, began, rotated; /* microseconds */
	int64_t since; /* where the interval before ended, in the trace's time */
	bool rotating;
};

static void remove_scratch(const void *scratch)
{
	disk_remove(scratch);
}

static bool plan_buffers(const struct sampler *s, struct buffers *buffers, GError **err)
{
	const struct buffers_request request = { .light = true,
						 .disk_room = disk_free(s->scratch) };

	if (!buffers_plan(buffers, &request, err))
		return false;
	return request.disk_room > buffers_capacity(buffers) ||
	       error_set(err, "%s has %s free, and the buffers hold %s; set TMPDIR to another disk",
			 g_get_tmp_dir(), size_text(request.disk_room).text,
			 size_text(buffers_capacity(buffers)).text);
}

static bool start_session(struct sampler *s, const GArray *pids, GError **err)
{
	static const struct analysis_type *const analyses[] = { &vmexit_report.type, NULL };
	struct session_config config = {
		.output = SESSION_CHUNKS,
		.destination = s->scratch,
		.analyses = analyses,
		.events = SESSION_EVENTS_SPANS,
		.pids = pids,
		.if_killed = { remove_scratch, s->scratch },
	};
	g_autoptr(GError) no_device = NULL;
	g_autofree char *taken = NULL;

	if (!plan_buffers(s, &config.buffers, err))
		return false;
	s->facts = facts_open(&no_device);
	if (!s->facts)
		warning("%s. A VM that is stuck in an exit will not be shown; see 'lttng-kvm doctor'",
			no_device->message);
	s->session = session_create(&config, err);
	if (!s->session || !session_start(s->session, err))
		return false;
	taken = buffers_describe(&config.buffers);
	say("The buffers take %s.", taken);
	return true;
}

struct sampler *sampler_create(uint64_t interval_ns, GArray *pids, GError **err)
{
	struct sampler *s = g_new0(struct sampler, 1);

	s->interval = (gint64)(interval_ns / 1000);
	s->names = vm_names_create();
	s->pass = pass_create(&(struct filter){ .pids = pids });
	s->pass->model->progress = NULL;
	s->pass->model->live = true;
	s->by_vm = report_add(s->pass, &(struct report_options){ .by = BY_VM });
	s->by_vcpu = report_add(s->pass, &(struct report_options){ .by = BY_VCPU });
	s->scratch = g_dir_make_tmp("lttng-kvm-top-XXXXXX", err);
	if (!s->scratch || !start_session(s, pids, err)) {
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
	sample_clear(&s->latest);
	pass_destroy(s->pass);
	vm_names_destroy(s->names);
	facts_close(s->facts);
	g_free(s->scratch);
	g_free(s);
	return ok;
}

static void end_interval(struct sampler *s)
{
	struct model *model = s->pass->model;
	struct report_result *by_vm = report_result(s->by_vm);

	sample_set(&s->latest, by_vm, report_result(s->by_vcpu),
		   MAX(s->rotated - s->began, 1) * 1000,
		   roster_list(model, s->since, &by_vm->common), s->names);
	report_reset(s->by_vm);
	report_reset(s->by_vcpu);
	roster_forget_absent(model, s->since);
	s->latest.vcpus = model->vcpus->len;
	vm_names_expire(s->names);
	s->since = model->end;
	model_next_interval(model);
	s->began = s->rotated;
}

static bool rotate(struct sampler *s, GError **err)
{
	s->rotated = g_get_monotonic_time();
	/* Just before it, so that the rows are in the chunk that ends the interval. */
	if (s->rotated >= s->began + s->interval)
		facts_list_vcpus(s->facts);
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

	facts_list_vcpus(s->facts);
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
