// SPDX-License-Identifier: GPL-2.0-only
/*
 * A statedump row tells the offset at one moment, and a write tells it just before and just after.
 * The offset is known between two such sightings if they agree.
 */
#include "model/clocks/offsets.h"

struct sighting {
	int64_t time, last_run, next_run;
	int32_t tid;
	bool is_write;
	uint64_t before, after, ratio;
	unsigned int shift;
};

/* All that bears one process's vCPU id. Any thread of the process may write an offset. */
struct history {
	uint64_t key;
	GArray *sightings, *tids;
	int64_t last_run;
	unsigned int nr_resumed; /* sightings that have their next_run */
};

struct reading {
	struct offsets *offsets;
	GHashTable *histories;
};

static void history_destroy(void *data)
{
	struct history *history = data;

	g_array_unref(history->sightings);
	g_array_unref(history->tids);
	g_free(history);
}

static struct history *history_of(struct reading *reading, uint32_t pid, uint32_t id)
{
	uint64_t key = (uint64_t)pid << 32 | id;
	struct history *history = g_hash_table_lookup(reading->histories, &key);

	if (!history) {
		history = g_new0(struct history, 1);
		history->key = key;
		history->sightings = g_array_new(false, false, sizeof(struct sighting));
		history->tids = g_array_new(false, false, sizeof(int32_t));
		g_hash_table_insert(reading->histories, &history->key, history);
	}
	return history;
}

static bool has_thread(const struct history *history, int32_t tid)
{
	for (unsigned int i = 0; i < history->tids->len; i++)
		if (g_array_index(history->tids, int32_t, i) == tid)
			return true;
	return false;
}

static void add_thread(struct history *history, int32_t tid)
{
	if (tid && !has_thread(history, tid))
		g_array_append_val(history->tids, tid);
}

static void add_run(struct history *history, int64_t time)
{
	history->last_run = time;
	for (; history->nr_resumed < history->sightings->len; history->nr_resumed++)
		g_array_index(history->sightings, struct sighting, history->nr_resumed).next_run =
			time;
}

static void add_sighting(struct reading *reading, const struct event *event, bool is_write)
{
	struct history *history =
		history_of(reading, event_integer_named(event, SCHEMA_FIELD_VM_PID),
			   event_integer_named(event, SCHEMA_FIELD_VCPU_ID));
	struct sighting sighting = {
		.time = event->time,
		.last_run = history->last_run,
		.tid = (int32_t)event_integer_named(event, SCHEMA_FIELD_VM_TID),
		.is_write = is_write,
		.before =
			event_integer_named(event, is_write ? "previous_tsc_offset" : "tsc_offset"),
		.after = event_integer_named(event, is_write ? "next_tsc_offset" : "tsc_offset"),
		.ratio = event_integer_named(event, "tsc_ratio"),
		.shift = event_integer_named(event, "tsc_shift") % 64,
	};

	if (!is_write)
		add_thread(history, sighting.tid);
	g_array_append_val(history->sightings, sighting);
}

static bool wants(void *data, const struct event_class *class)
{
	const char *name = event_class_kvm_name(class);

	return name && g_regex_match_simple(
			       "^(entry|exit|write_tsc_offset|statedump_(vcpu|clock|host|gap))$",
			       name, G_REGEX_RAW, 0);
}

static void add_gap(struct offsets *offsets, const struct event *event)
{
	g_autofree char *name = event_text_named(event, "event");

	if (g_str_has_suffix(name, "_write_tsc_offset") && event_integer_named(event, "error"))
		offsets->writes_hidden_from = MIN(offsets->writes_hidden_from, event->time);
}

static void on_event(void *data, const struct event *event, struct vcpu *vcpu,
		     const struct vm_exit *inside)
{
	struct reading *reading = data;
	struct host_clock *clock = &reading->offsets->clock;
	const char *name = event->class->name;

	if (g_str_has_suffix(name, "_write_tsc_offset"))
		add_sighting(reading, event, true);
	else if (!strcmp(name, SCHEMA_EVENT_VCPU))
		add_sighting(reading, event, false);
	else if (!strcmp(name, SCHEMA_EVENT_GAP))
		add_gap(reading->offsets, event);
	else if (!strcmp(name, SCHEMA_EVENT_HOST))
		clock->in_dump = false;
	else if (!strcmp(name, SCHEMA_EVENT_CLOCK))
		host_clock_add(clock, event->time, event_integer_named(event, "counter"),
			       event_integer_named(event, "khz"));
	else if (vcpu)
		add_run(history_of(reading, vcpu->pid, vcpu->id), event->time);
}

/* Adds a period, or lengthens the last one if it says the same. */
static void append(GArray *periods, struct tsc_period period)
{
	struct tsc_period *last =
		periods->len ? &g_array_index(periods, struct tsc_period, periods->len - 1) : NULL;

	if (last && last->known == period.known &&
	    (period.known ? last->offset == period.offset && last->ratio == period.ratio
			  : last->source == period.source)) {
		last->end = period.end;
		last->last_run = period.last_run;
	} else {
		g_array_append_val(periods, period);
	}
}

static void append_unknown(GArray *periods, int64_t begin, int64_t end, const char *why)
{
	if (begin < end)
		append(periods, (struct tsc_period){ .begin = begin, .end = end, .source = why });
}

static bool may_miss_write(const struct offsets *offsets, int64_t begin, int64_t end)
{
	return end > offsets->writes_hidden_from || loss_between(&offsets->model->loss, begin, end);
}

/* The time nearest to `limit` up to which no write since the sighting can have been missed. */
static int64_t reach(const struct offsets *offsets, int64_t seen, int64_t limit)
{
	int64_t safe = seen, unsafe = limit + (limit < seen ? -1 : 1);

	while (ABS(unsafe - safe) > 1) {
		int64_t middle = safe + (unsafe - safe) / 2;

		if (may_miss_write(offsets, MIN(seen, middle), MAX(seen, middle)))
			unsafe = middle;
		else
			safe = middle;
	}
	return safe;
}

/* Adds a period that has a sighting at one end only. */
static void append_open(GArray *periods, const struct offsets *offsets, struct tsc_period period,
			bool seen_at_end)
{
	const char *why =
		offsets->writes_hidden_from ? "events were lost" : "changes were not recorded";
	int64_t begin = period.begin, end = period.end;

	if (seen_at_end)
		period.begin = reach(offsets, end, begin);
	else
		period.end = reach(offsets, begin, end);
	append_unknown(periods, begin, period.begin, why);
	append(periods, period);
	append_unknown(periods, period.end, end, why);
}

static void build_periods(struct tsc_track *track, const struct history *history,
			  const struct offsets *offsets)
{
	struct tsc_period now = { .begin = offsets->model->begin };
	const struct sighting *all = (void *)history->sightings->data;
	unsigned int count = history->sightings->len;

	if (count)
		now.begin = MIN(now.begin, all->time);
	/* Only a statedump tells the ratio. A VMM sets it before the vCPU first runs. */
	for (unsigned int i = 0; i < count && !now.ratio; i++) {
		if (!track->shared || all[i].tid == track->tid) {
			now.ratio = all[i].ratio;
			now.shift = all[i].shift;
		}
	}
	for (const struct sighting *s = all; s < all + count; s++) {
		bool ours = !track->shared || s->tid == track->tid;

		if (!ours && (!s->is_write || has_thread(history, s->tid)))
			continue;
		/* A third thread's write can be this vCPU's only if it starts from our offset. */
		if (!ours && (!now.known || s->before != now.offset))
			continue;
		now.end = s->time;
		now.last_run = s->last_run;
		if (now.known && now.offset == s->before) {
			append(track->periods, now);
		} else if (now.known) {
			now.end = now.begin;
			append(track->periods, now);
			append_unknown(track->periods, now.begin, s->time, "a change is missing");
		} else if (now.source) {
			append_unknown(track->periods, now.begin, s->time, now.source);
		} else if (!s->is_write || s->last_run) {
			now.known = true;
			now.offset = s->before;
			now.source = s->is_write ? "next write" : "statedump";
			append_open(track->periods, offsets, now, true);
		}
		now.begin = s->time;
		now.first_run = s->next_run;
		now.known = ours;
		now.offset = s->after;
		now.source = s->is_write ? "write" : "statedump";
		if (!ours)
			now.source = "a write may be another VM's";
		if (!s->is_write) {
			now.ratio = s->ratio;
			now.shift = s->shift;
		}
	}
	now.end = MAX(offsets->model->end, now.begin);
	now.last_run = history->last_run;
	if (!now.source)
		now.source = "no statedump or write tells it";
	if (now.known)
		append_open(track->periods, offsets, now, false);
	else
		append(track->periods, now);
}

static void add_tracks(void *key, void *value, void *data)
{
	struct history *history = value;
	struct offsets *offsets = data;

	for (unsigned int i = 0; i < MAX(history->tids->len, 1); i++) {
		struct tsc_track *track = g_new(struct tsc_track, 1);

		*track = (struct tsc_track){
			.pid = (int32_t)(history->key >> 32),
			.id = (uint32_t)history->key,
			.tid = history->tids->len ? g_array_index(history->tids, int32_t, i) : 0,
			.shared = history->tids->len > 1,
			.periods = g_array_new(false, false, sizeof(struct tsc_period)),
		};
		build_periods(track, history, offsets);
		g_ptr_array_add(offsets->tracks, track);
	}
}

static void track_destroy(void *track)
{
	g_array_unref(((struct tsc_track *)track)->periods);
	g_free(track);
}

static int by_vcpu(const void *left, const void *right)
{
	const struct tsc_track *a = *(void *const *)left, *b = *(void *const *)right;

	if (a->pid != b->pid)
		return a->pid < b->pid ? -1 : 1;
	if (a->id != b->id)
		return a->id < b->id ? -1 : 1;
	return (a->tid > b->tid) - (a->tid < b->tid);
}

struct offsets *offsets_read(struct trace *trace, GError **err)
{
	g_autoptr(GHashTable) histories =
		g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, history_destroy);
	struct offsets *offsets = g_new(struct offsets, 1);
	struct reading reading = { offsets, histories };

	offsets->model = model_create(NULL);
	offsets->tracks = g_ptr_array_new_with_free_func(track_destroy);
	offsets->writes_hidden_from = TIME_MAX;
	host_clock_init(&offsets->clock);
	model_observe(offsets->model,
		      &(struct observer){ .data = &reading, .wants = wants, .event = on_event });
	if (!model_read(offsets->model, trace, err)) {
		offsets_destroy(offsets);
		return NULL;
	}
	if (!model_has_event(offsets->model, "kvm_write_tsc_offset"))
		offsets->writes_hidden_from = 0;
	for (unsigned int i = 0; i < offsets->model->vcpus->len; i++) {
		const struct vcpu *vcpu = offsets->model->vcpus->pdata[i];

		add_thread(history_of(&reading, vcpu->pid, vcpu->id), vcpu->tid);
	}
	g_hash_table_foreach(histories, add_tracks, offsets);
	g_ptr_array_sort(offsets->tracks, by_vcpu);
	return offsets;
}

void offsets_destroy(struct offsets *offsets)
{
	model_destroy(offsets->model);
	host_clock_deinit(&offsets->clock);
	g_ptr_array_unref(offsets->tracks);
	g_free(offsets);
}
