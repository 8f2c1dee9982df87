// SPDX-License-Identifier: GPL-2.0-only
#include "model/clocks/guests.h"

#include "model/clocks/place.h"
#include "model/vm_files.h"

#define NO_VCPU NR_VERDICTS

static const char *const left_out[NR_VERDICTS + 1] = {
	[PLACE_OUTSIDE] = "they fall before or after the host's trace",
	[PLACE_UNKNOWN] = "the TSC offset is unknown for them; see 'lttng-kvm timesync'",
	[PLACE_AMBIGUOUS] = "the guest's TSC stepped back, and had their values twice",
	[NO_VCPU] = "the VM has no vCPU for their CPU",
};

struct tally {
	unsigned int verdicts[NR_VERDICTS + 1];
	bool ratio_assumed;
	bool has_earlier, has_later; /* than the trace, among the events that are kept */
};

bool guest_specs_check(const GPtrArray *specs, GError **err)
{
	for (unsigned int i = 0; specs && i < specs->len; i++) {
		const char *spec = specs->pdata[i], *colon = strchr(spec, ':');

		if (!colon || colon == spec || !colon[1])
			return error_set(err, "--guest takes PID:FILE or NAME:FILE, not '%s'",
					 spec);
	}
	return true;
}

static void place_cpu(struct guests *guests, const struct offsets *offsets,
		      const struct tsc_track *track, const GPtrArray *lines, struct tally *tally)
{
	g_autofree struct placement *readings = g_new0(struct placement, lines->len);

	for (unsigned int i = 0; i < lines->len; i++)
		readings[i].tsc = ((const struct ftrace_event *)lines->pdata[i])->tsc;
	place_readings(offsets, track, readings, lines->len);
	for (unsigned int i = 0; i < lines->len; i++) {
		struct guest_event event = { readings[i].time, track->pid, track->tid, track->id,
					     *(const struct ftrace_event *)lines->pdata[i] };
		bool is_kept_outside = guests->with_outside && readings[i].verdict == PLACE_OUTSIDE;

		tally->verdicts[readings[i].verdict] += !is_kept_outside;
		tally->has_earlier |= is_kept_outside && event.time < offsets->model->begin;
		tally->has_later |= is_kept_outside && event.time > offsets->model->end;
		if (readings[i].verdict == PLACED || is_kept_outside) {
			tally->ratio_assumed |= readings[i].ratio_assumed;
			g_array_append_val(guests->events, event);
		}
	}
}

/* The guest numbers its CPUs from 0, in the order of their vCPU ids, which may have gaps. */
static void place_file(struct guests *guests, const struct offsets *offsets,
		       const GPtrArray *tracks, const GArray *lines, struct tally *tally)
{
	g_autoptr(GPtrArray) by_cpu =
		g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);

	for (unsigned int cpu = 0; cpu < tracks->len; cpu++)
		g_ptr_array_add(by_cpu, g_ptr_array_new());
	for (unsigned int i = 0; i < lines->len; i++) {
		struct ftrace_event *line = &g_array_index(lines, struct ftrace_event, i);

		if (line->cpu < tracks->len)
			g_ptr_array_add(by_cpu->pdata[line->cpu], line);
		else
			tally->verdicts[NO_VCPU]++;
	}
	for (unsigned int cpu = 0; cpu < tracks->len; cpu++)
		place_cpu(guests, offsets, tracks->pdata[cpu], by_cpu->pdata[cpu], tally);
}

static bool find_tracks(const struct offsets *offsets, int32_t pid, GPtrArray *tracks, GError **err)
{
	for (unsigned int i = 0; i < offsets->tracks->len; i++) {
		struct tsc_track *track = offsets->tracks->pdata[i];

		if (track->pid != pid || track->id == SCHEMA_VCPU_UNKNOWN)
			continue;
		if (track->shared)
			return error_set(err,
					 "process %d has more than one vCPU %u, so its PID "
					 "doesn't say which VM is the guest",
					 pid, track->id);
		g_ptr_array_add(tracks, track);
	}
	return tracks->len ||
	       error_set(err, "the trace has no VM with PID %d: 'lttng-kvm timesync' lists them",
			 pid);
}

static bool load_guest(struct guests *guests, const struct offsets *offsets, int32_t pid,
		       const char *path, GError **err)
{
	g_autoptr(GPtrArray) tracks = g_ptr_array_new();
	g_autoptr(GArray) lines = NULL;
	struct tally tally = {};

	lines = ftrace_read(path, guests->strings, err);
	if (!lines || !host_clock_check(&offsets->clock, err) ||
	    !find_tracks(offsets, pid, tracks, err))
		return false;
	place_file(guests, offsets, tracks, lines, &tally);
	for (int i = PLACED + 1; i <= NO_VCPU; i++)
		if (tally.verdicts[i])
			warning("%s: left out %u of %u events: %s", path, tally.verdicts[i],
				lines->len, left_out[i]);
	if (tally.ratio_assumed)
		warning("%s: no statedump saw VM %d, so its TSC is taken to run at the host's rate",
			path, pid);
	return tally.verdicts[PLACED] || (tally.has_earlier && tally.has_later) ||
	       error_set(err,
			 "no event of %s can be placed. Is it from VM %d, during this trace, and "
			 "on the x86-tsc clock rather than 'counter' or 'uptime'?",
			 path, pid);
}

/*
 * A guest runs no code while its exit is handled. So if one of its events has been placed inside
 * an exit, its time is wrong by at least the distance to the nearer end of that exit.
 */
struct audit {
	GHashTable *times; /* tid -> GQueue of struct guest_event * */
	unsigned int inside;
	int64_t worst;
};

static void audit_exit(void *data, const struct vm_exit *exit)
{
	struct audit *audit = data;
	GQueue *queue = g_hash_table_lookup(audit->times, &exit->vcpu->tid);
	int64_t end = exit->time + (int64_t)exit->duration;
	const struct guest_event *event;

	while (queue && exit->timed && (event = g_queue_peek_head(queue)) && event->time < end) {
		if (event->time > exit->time) {
			audit->inside++;
			audit->worst =
				MAX(audit->worst, MIN(event->time - exit->time, end - event->time));
		}
		g_queue_pop_head(queue);
	}
}

static bool audit_events(const struct guests *guests, struct trace *trace, GError **err)
{
	g_autoptr(GHashTable) times =
		g_hash_table_new_full(g_int_hash, g_int_equal, NULL, (GDestroyNotify)g_queue_free);
	struct model *model = model_create(NULL);
	struct audit audit = { .times = times };
	bool ok;

	for (unsigned int i = 0; i < guests->events->len; i++) {
		struct guest_event *event = &g_array_index(guests->events, struct guest_event, i);

		if (!g_hash_table_contains(times, &event->tid))
			g_hash_table_insert(times, &event->tid, g_queue_new());
		g_queue_push_tail(g_hash_table_lookup(times, &event->tid), event);
	}
	model_observe(model, &(struct observer){ .data = &audit, .exit = audit_exit });
	ok = model_read(model, trace, err);
	model_destroy(model);
	if (audit.inside)
		warning("%u of %u guest events land inside an exit, so times are off by %s or more. "
			"Run 'lttng regenerate statedump' before 'lttng stop' to cancel drift",
			audit.inside, guests->events->len, duration_text(audit.worst).text);
	return ok;
}

static int by_time(const void *left, const void *right)
{
	const struct guest_event *a = left, *b = right;

	return (a->time > b->time) - (a->time < b->time);
}

struct guests *guests_load(struct trace *trace, const GPtrArray *specs, const struct filter *filter,
			   bool with_outside, GError **err)
{
	g_autoptr(GArray) files = vm_files_resolve("--guest", specs, trace, filter, err);
	struct model *model = model_create(NULL);
	struct offsets *offsets = offsets_create(model);
	bool ok = files && model_read(model, trace, err);
	struct guests *guests;

	if (ok)
		offsets_finish(offsets);
	guests = g_new(struct guests, 1);
	guests->events = g_array_new(false, false, sizeof(struct guest_event));
	guests->with_outside = with_outside;
	guests->strings = g_string_chunk_new(1 << 16);
	for (unsigned int i = 0; ok && i < files->len; i++) {
		const struct vm_file *file = &g_array_index(files, struct vm_file, i);

		ok = load_guest(guests, offsets, file->pid, file->path, err);
	}
	offsets_destroy(offsets);
	model_destroy(model);
	g_array_sort(guests->events, by_time);
	if (ok && audit_events(guests, trace, err))
		return guests;
	guests_destroy(guests);
	return NULL;
}

void guests_destroy(struct guests *guests)
{
	g_array_unref(guests->events);
	g_string_chunk_free(guests->strings);
	g_free(guests);
}
