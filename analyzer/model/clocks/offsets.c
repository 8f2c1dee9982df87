// SPDX-License-Identifier: GPL-2.0-only
/*
 * A statedump row tells the offset at one moment, and a write tells it just before and just after.
 * The offset is known between two such samples if they agree.
 */
#include "model/clocks/offsets.h"

#include "base/hash.h"

/* The offset at one moment. The runs are the entries or exits just before and after it. */
struct sample {
	int64_t time, last_run, next_run;
	int32_t tid;
	bool is_write;
	uint64_t before, after, ratio;
	unsigned int shift;
};

/*
 * What the trace tells of one vCPU id in one process. It is not kept by thread, as any thread of
 * the process may write a vCPU's offset.
 */
struct history {
	uint64_t key;
	GArray *samples, *tids;
	int64_t last_run;
	unsigned int nr_resumed; /* samples that have their next_run */
};

static void history_destroy(void *data)
{
	struct history *history = data;

	g_array_unref(history->samples);
	g_array_unref(history->tids);
	g_free(history);
}

static struct history *history_of(struct offsets *offsets, uint32_t pid, uint32_t id)
{
	uint64_t key = (uint64_t)pid << 32 | id;
	struct history *history = g_hash_table_lookup(offsets->histories, &key);

	if (!history) {
		history = g_new0(struct history, 1);
		history->key = key;
		history->samples = g_array_new(false, false, sizeof(struct sample));
		history->tids = g_array_new(false, false, sizeof(int32_t));
		g_hash_table_insert(offsets->histories, &history->key, history);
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
	for (; history->nr_resumed < history->samples->len; history->nr_resumed++)
		g_array_index(history->samples, struct sample, history->nr_resumed).next_run = time;
}

struct offset_fields {
	const struct field *pid, *tid, *vcpu_id, *before, *after, *ratio, *shift;
};

#define OFFSET_FIELD(member, name) INTEGER_FIELD_NAMED(struct offset_fields, member, name)
#define VCPU_FIELDS                                                                     \
	OFFSET_FIELD(pid, SCHEMA_FIELD_VM_PID), OFFSET_FIELD(tid, SCHEMA_FIELD_VM_TID), \
		OFFSET_FIELD(vcpu_id, SCHEMA_FIELD_VCPU_ID)

static void add_sample(struct offsets *offsets, const struct offset_fields *fields,
		       const struct event *event, bool is_write)
{
	struct history *history = history_of(offsets, event_integer(event, fields->pid),
					     event_integer(event, fields->vcpu_id));
	struct sample sample = {
		.time = event->time,
		.last_run = history->last_run,
		.tid = (int32_t)event_integer(event, fields->tid),
		.is_write = is_write,
		.before = event_integer(event, fields->before),
		.after = event_integer(event, fields->after),
		.ratio = event_integer(event, fields->ratio),
		.shift = event_integer(event, fields->shift) % 64,
	};

	if (!is_write)
		add_thread(history, sample.tid);
	g_array_append_val(history->samples, sample);
}

static const struct event_spec write_spec = {
	.name = "kvm_write_tsc_offset",
	EVENT_FIELDS(struct offset_fields, VCPU_FIELDS, OFFSET_FIELD(before, "previous_tsc_offset"),
		     OFFSET_FIELD(after, "next_tsc_offset")),
};

static void on_write(void *offsets, const void *fields, const struct event *event,
		     struct vcpu *vcpu, const struct vm_exit *inside)
{
	add_sample(offsets, fields, event, true);
}

static const struct event_spec vcpu_row_spec = {
	.name = SCHEMA_EVENT_VCPU,
	EVENT_FIELDS(struct offset_fields, VCPU_FIELDS, OFFSET_FIELD(before, "tsc_offset"),
		     OFFSET_FIELD(after, "tsc_offset"), OFFSET_FIELD(ratio, "tsc_ratio"),
		     OFFSET_FIELD(shift, "tsc_shift")),
};

static void on_vcpu_row(void *offsets, const void *fields, const struct event *event,
			struct vcpu *vcpu, const struct vm_exit *inside)
{
	add_sample(offsets, fields, event, false);
}

struct gap_fields {
	const struct field *event, *error;
};

static const struct event_spec gap_spec = {
	.name = SCHEMA_EVENT_GAP,
	EVENT_FIELDS(struct gap_fields, TEXT_FIELD(struct gap_fields, event),
		     INTEGER_FIELD(struct gap_fields, error)),
};

static void on_gap(void *data, const void *resolved, const struct event *event, struct vcpu *vcpu,
		   const struct vm_exit *inside)
{
	const struct gap_fields *fields = resolved;
	g_autofree char *name = event_text(event, fields->event);
	struct offsets *offsets = data;

	if (g_str_has_suffix(name, "_write_tsc_offset") && event_integer(event, fields->error))
		offsets->writes_hidden_from = MIN(offsets->writes_hidden_from, event->time);
}

static const struct event_spec host_row_spec = { .name = SCHEMA_EVENT_HOST };

/* Each statedump has one host row, so the clock rows that follow are of a new dump. */
static void on_host_row(void *offsets, const void *fields, const struct event *event,
			struct vcpu *vcpu, const struct vm_exit *inside)
{
	((struct offsets *)offsets)->clock.in_dump = false;
}

struct clock_fields {
	const struct field *counter, *khz;
};

static const struct event_spec clock_row_spec = {
	.name = SCHEMA_EVENT_CLOCK,
	EVENT_FIELDS(struct clock_fields, INTEGER_FIELD(struct clock_fields, counter),
		     INTEGER_FIELD(struct clock_fields, khz)),
};

static void on_clock_row(void *offsets, const void *resolved, const struct event *event,
			 struct vcpu *vcpu, const struct vm_exit *inside)
{
	const struct clock_fields *fields = resolved;

	host_clock_add(&((struct offsets *)offsets)->clock, event->time,
		       event_integer(event, fields->counter), event_integer(event, fields->khz));
}

static const struct event_spec entry_spec = { .name = "kvm_entry" };
static const struct event_spec exit_spec = { .name = "kvm_exit" };

static void on_run(void *offsets, const void *fields, const struct event *event, struct vcpu *vcpu,
		   const struct vm_exit *inside)
{
	if (vcpu)
		add_run(history_of(offsets, vcpu->pid, vcpu->id), event->time);
}

static const struct subscription subscriptions[] = {
	{ .spec = &write_spec, .event = on_write },
	{ .spec = &vcpu_row_spec, .event = on_vcpu_row },
	{ .spec = &gap_spec, .event = on_gap },
	{ .spec = &host_row_spec, .event = on_host_row },
	{ .spec = &clock_row_spec, .event = on_clock_row },
	{ .spec = &entry_spec, .event = on_run },
	{ .spec = &exit_spec, .event = on_run },
};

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

/* The time nearest to `limit` up to which no write since the sample can have been missed. */
static int64_t known_until(const struct offsets *offsets, int64_t seen, int64_t limit)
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

/* Adds a period that has a sample at one end only. */
static void append_open(GArray *periods, const struct offsets *offsets, struct tsc_period period,
			bool seen_at_end)
{
	const char *why =
		offsets->writes_hidden_from ? "events were lost" : "changes were not recorded";
	int64_t begin = period.begin, end = period.end;

	if (seen_at_end)
		period.begin = known_until(offsets, end, begin);
	else
		period.end = known_until(offsets, begin, end);
	append_unknown(periods, begin, period.begin, why);
	append(periods, period);
	append_unknown(periods, period.end, end, why);
}

static void build_periods(struct tsc_track *track, const struct history *history,
			  const struct offsets *offsets)
{
	struct tsc_period now = { .begin = offsets->model->begin };
	const struct sample *all = (void *)history->samples->data;
	unsigned int count = history->samples->len;

	if (count)
		now.begin = MIN(now.begin, all->time);
	/* Only a statedump tells the ratio. A VMM sets it before the vCPU first runs. */
	for (unsigned int i = 0; i < count && !now.ratio; i++) {
		if (!track->shared || all[i].tid == track->tid) {
			now.ratio = all[i].ratio;
			now.shift = all[i].shift;
		}
	}
	for (const struct sample *s = all; s < all + count; s++) {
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

struct offsets *offsets_create(struct model *model)
{
	struct offsets *offsets = g_new(struct offsets, 1);

	offsets->model = model;
	offsets->tracks = g_ptr_array_new_with_free_func(track_destroy);
	offsets->histories = g_hash_table_new_full(hash_u64, g_int64_equal, NULL, history_destroy);
	offsets->writes_hidden_from = TIME_MAX;
	host_clock_init(&offsets->clock);
	for (size_t i = 0; i < G_N_ELEMENTS(subscriptions); i++) {
		struct subscription subscription = subscriptions[i];

		subscription.data = offsets;
		model_subscribe(model, &subscription);
	}
	return offsets;
}

void offsets_finish(struct offsets *offsets)
{
	if (!model_has_event(offsets->model, write_spec.name))
		offsets->writes_hidden_from = 0;
	for (unsigned int i = 0; i < offsets->model->vcpus->len; i++) {
		const struct vcpu *vcpu = offsets->model->vcpus->pdata[i];

		add_thread(history_of(offsets, vcpu->pid, vcpu->id), vcpu->tid);
	}
	g_hash_table_foreach(offsets->histories, add_tracks, offsets);
	g_ptr_array_sort(offsets->tracks, by_vcpu);
}

void offsets_destroy(struct offsets *offsets)
{
	g_hash_table_unref(offsets->histories);
	host_clock_deinit(&offsets->clock);
	g_ptr_array_unref(offsets->tracks);
	g_free(offsets);
}
