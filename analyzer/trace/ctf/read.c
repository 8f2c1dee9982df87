// SPDX-License-Identifier: GPL-2.0-only
/* Decodes events, and merges the streams by time. */
#include "base/times.h"
#include "trace/ctf/files.h"
#include "trace/readers.h"
#include "schema.h"

/* In bytes. Windows share the budget. */
#define WINDOW_BUDGET ((size_t)8 << 20)
#define MIN_WINDOW ((size_t)4 << 10)
#define MAX_WINDOW ((size_t)64 << 10)
#define MAX_EVENT_BYTES ((uint64_t)1 << 20)
#define MAX_EVENT_HEADER_BITS 512
#define MAX_ELEMENTS 65536
#define EVENTS_PER_PROGRESS 65536
/* In nanoseconds: the least time from `lttng stop` to `lttng start`, and the most to its dump. */
#define MIN_PAUSE 2000000
#define DUMP_DELAY 250000000
#define DUMP_LOOKAHEAD_EVENTS 65536

struct reader {
	struct trace *trace;
	const struct trace_sink *sink;
	GPtrArray *streams;
	struct ctf_stream **heap;
	unsigned int nr_live;
	uint64_t bytes;
	struct value values[CTF_MAX_FIELDS];
	uint64_t *elements;
};

static inline uint64_t take_bits(const uint8_t *base, uint64_t origin, uint64_t *at,
				 const struct tsdl_type *type)
{
	uint64_t start = ctf_align(*at, type->align);

	*at = start + type->bits;
	return ctf_bits(base, start - origin, type->bits);
}

/* Returns what is wrong, or NULL. */
static inline const char *read_header(struct ctf_stream *s)
{
	const struct ctf_channel *c = s->channel;
	uint64_t origin = s->at & ~7ULL, at = ctf_align(s->at, c->header_align), id, stamp, mask;
	const struct ctf_header_form *form;
	uint8_t tail[MAX_EVENT_HEADER_BITS / 8 + 8];
	uint64_t end = MIN(origin + MAX_EVENT_HEADER_BITS, s->packet.content_bits);
	const uint8_t *base = ctf_stream_map(s, origin, end);

	if (!base)
		return "it can't be read";
	if (G_UNLIKELY(end - origin < MAX_EVENT_HEADER_BITS)) {
		memset(tail, 0, sizeof(tail));
		base = memcpy(tail, base, (end - origin + 7) / 8);
	}
	id = take_bits(base, origin, &at, c->first_id);
	form = id == c->escape ? &c->extended : &c->compact;
	at = ctf_align(at, form->align);
	if (form->id)
		id = take_bits(base, origin, &at, form->id);
	stamp = take_bits(base, origin, &at, form->time);
	if (at > s->packet.content_bits)
		return "an event runs past its packet";
	if (id >= c->events->len || !c->events->pdata[id])
		return "an event is not in the metadata";
	mask = UINT64_MAX >> (64 - form->time->bits);
	s->clock += (stamp - s->clock) & mask;
	if (s->clock - s->packet.clock > (uint64_t)(s->packet.end - s->packet.begin))
		return "an event's time is outside its packet";
	s->time = s->packet.begin + (int64_t)(s->clock - s->packet.clock);
	s->event = c->events->pdata[id];
	s->at = at;
	return NULL;
}

/* Finds the next event's class and time. False at the stream's end. */
static inline bool advance(struct ctf_stream *s)
{
	for (;;) {
		if (s->at < s->packet.content_bits) {
			const char *problem = read_header(s);

			if (G_LIKELY(!problem))
				return true;
			ctf_stream_damage(s, problem);
		}
		if (!ctf_stream_next_packet(s))
			return false;
	}
}

static uint64_t take_integer(const uint8_t *base, uint64_t origin, uint64_t *at,
			     const struct tsdl_type *type)
{
	uint64_t value = take_bits(base, origin, at, type), sign = 1ULL << (type->bits - 1);

	if (type->big_endian)
		value = GUINT64_SWAP_LE_BE(value) >> (64 - type->bits);
	return type->is_signed ? (value ^ sign) - sign : value;
}

/* Decodes an event that ends by bit `end`, and moves past it. */
static bool read_values(struct reader *r, struct ctf_stream *s, uint64_t end)
{
	uint64_t origin = s->at & ~7ULL, at = s->at, *element = r->elements;
	const uint8_t *base = ctf_stream_map(s, origin, end);

	for (unsigned int i = 0; base && i < s->event->nr_steps; i++) {
		const struct ctf_step *step = &s->event->steps[i];
		const struct tsdl_type *type = step->type;
		struct value *value;
		uint64_t count;

		at = ctf_align(at, step->align);
		if (at + type->bits > end)
			return false;
		if (!step->field)
			continue;
		value = &r->values[step->field->index];
		value->data = base + (at - origin) / 8;
		count = step->length ? r->values[step->length->index].integer : type->length;
		if (type->kind == TSDL_INTEGER) {
			value->integer = take_integer(base, origin, &at, type);
		} else if (type->kind == TSDL_STRING) {
			value->integer = strnlen(value->data, (end - at) / 8);
			at += (value->integer + 1) * 8;
		} else if (count >
			   (end - at) / ctf_align(type->element->bits, type->element->align)) {
			return false;
		} else if (step->field->kind == FIELD_TEXT) {
			value->integer = strnlen(value->data, count);
			at += count * 8;
		} else {
			if (count > (uint64_t)(r->elements + MAX_ELEMENTS - element))
				return false;
			*value = (struct value){ count, element };
			while (count--)
				*element++ = take_integer(base, origin, &at, type->element);
		}
	}
	if (!base || at > end)
		return false;
	s->at = at;
	return true;
}

static inline bool read_body(struct reader *r, struct ctf_stream *s, struct event *event)
{
	const struct ctf_event *e = s->event;

	if (G_LIKELY(e->is_fixed)) {
		uint64_t context = ctf_align(s->at, e->align[SCOPE_CONTEXT]);
		uint64_t payload =
			ctf_align(context + e->size[SCOPE_CONTEXT], e->align[SCOPE_PAYLOAD]);
		const uint8_t *base;

		s->at = payload + e->size[SCOPE_PAYLOAD];
		base = s->at <= s->packet.content_bits ? ctf_stream_map(s, context, s->at) : NULL;
		if (!base)
			return false;
		event->values = NULL;
		event->raw[SCOPE_CONTEXT] = base;
		event->raw[SCOPE_PAYLOAD] = base + (payload / 8 - context / 8);
		return true;
	}
	event->values = r->values;
	for (uint64_t bytes = 256; bytes <= MAX_EVENT_BYTES; bytes *= 8)
		if (read_values(r, s, MIN(s->at + bytes * 8, s->packet.content_bits)))
			return true;
	return false;
}

static inline void sift_down(struct reader *r, unsigned int i)
{
	struct ctf_stream **heap = r->heap, *moving = heap[i];

	for (unsigned int child; (child = 2 * i + 1) < r->nr_live; i = child) {
		if (child + 1 < r->nr_live && heap[child + 1]->time < heap[child]->time)
			child++;
		if (moving->time <= heap[child]->time)
			break;
		heap[i] = heap[child];
	}
	heap[i] = moving;
}

static void show_progress(const struct reader *r)
{
	uint64_t done = 0;

	for (unsigned int i = 0; i < r->streams->len; i++)
		done += ((struct ctf_stream *)r->streams->pdata[i])->bytes_done;
	r->sink->progress(r->sink->data, (double)done / (double)r->bytes);
}

/* Looks ahead, with a copy of the stream. */
static bool has_dump_by(struct reader *r, const struct ctf_stream *stream, int64_t deadline)
{
	const struct trace_sink silent = {};
	struct ctf_stream s = *stream;
	bool found = false;
	struct event event;

	s.sink = &silent;
	s.window = NULL;
	s.window_offset = s.window_end = 0;
	for (int i = 0; i < DUMP_LOOKAHEAD_EVENTS && s.time <= deadline; i++) {
		const char *name = s.event->class.name;

		found = !strcmp(name, SCHEMA_EVENT_HOST) || !strcmp(name, "lttng_statedump_start");
		if (found || !read_body(r, &s, &event) || !advance(&s))
			break;
	}
	g_free(s.window);
	return found;
}

/*
 * CTF doesn't mark a stop and a later start, though an exit before and an entry after would make
 * a long duration. But a stop closes every stream's packet, and a start writes a statedump.
 */
static __attribute__((noinline)) void check_for_pause(struct reader *r, int64_t begin, int64_t end)
{
	for (unsigned int i = 0; i < r->nr_live; i++)
		if (!r->heap[i]->after_flush || r->heap[i]->packet.begin <= begin)
			return;
	for (unsigned int i = 0; r->sink->loss && i < r->nr_live; i++) {
		if (has_dump_by(r, r->heap[i], end + DUMP_DELAY)) {
			r->sink->loss(r->sink->data, &(struct loss_range){ .kind = LOSS_UNTRACED,
									   .begin = begin,
									   .end = end });
			return;
		}
	}
}

static void merge(struct reader *r)
{
	const struct trace_sink *sink = r->sink;
	int64_t last = TIME_MAX;

	for (unsigned int i = r->nr_live / 2; i-- > 0;)
		sift_down(r, i);
	for (uint64_t count = 1; r->nr_live; count++) {
		struct ctf_stream *s = r->heap[0];
		/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): nr_live slots are filled. */
		struct event event = { .class = &s->event->class,
				       .time = s->time,
				       .cpu = s->packet.cpu };

		if (G_UNLIKELY(s->time - last > MIN_PAUSE))
			check_for_pause(r, last, s->time);
		last = s->time;
		if (G_UNLIKELY(!read_body(r, s, &event))) {
			ctf_stream_damage(s, "an event runs past its packet");
			s->at = s->packet.content_bits;
		} else if (event.class->binding && !sink->event(sink->data, &event)) {
			return;
		}
		if (!advance(s))
			r->heap[0] = r->heap[--r->nr_live];
		sift_down(r, 0);
		if (count % EVENTS_PER_PROGRESS == 0 && sink->progress)
			show_progress(r);
	}
}

struct channel_use {
	bool wanted; /* the sink takes some of its events */
	bool timed, wanted_timed; /* it has events other than a statedump's; the sink takes some */
};

static struct channel_use channel_use(const struct ctf_channel *channel)
{
	struct channel_use use = {};

	if (!channel)
		return (struct channel_use){ .wanted_timed = true };
	for (unsigned int i = 0; i < channel->events->len; i++) {
		const struct ctf_event *event = channel->events->pdata[i];
		bool timed = event && !strstr(event->class.name, "_statedump_");

		use.timed |= timed;
		use.wanted |= event && event->class.binding;
		use.wanted_timed |= timed && event->class.binding;
	}
	return use;
}

static gboolean add_stream(void *key, void *stream, void *data)
{
	struct ctf_stream *s = stream;
	struct reader *r = data;
	GHashTable **positions = r->sink->positions;
	const struct ctf_position *last =
		positions && *positions ? g_hash_table_lookup(*positions, key) : NULL;

	if (last)
		s->position = *last;
	for (unsigned int i = 0; i < s->files->len; i++)
		r->bytes += g_array_index(s->files, struct ctf_file, i).size;
	g_ptr_array_add(r->streams, s);
	return false;
}

static gboolean save_position(void *key, void *stream, void *positions)
{
	const struct ctf_stream *s = stream;

	g_hash_table_insert(positions, g_strdup(key), g_memdup2(&s->position, sizeof(s->position)));
	return false;
}

/* Returns the time of its first event, or TIME_MAX. */
static int64_t start_stream(struct reader *r, struct ctf_stream *s)
{
	struct channel_use use = channel_use(s->channel);
	int64_t first;

	s->harmless = !use.wanted_timed;
	if (use.wanted)
		s->window_size = CLAMP(WINDOW_BUDGET / r->streams->len, MIN_WINDOW, MAX_WINDOW);
	if (!advance(s))
		return TIME_MAX;
	first = s->time;
	if (use.wanted)
		r->heap[r->nr_live++] = s;
	while (!use.wanted && ctf_stream_next_packet(s))
		continue;
	return first;
}

/*
 * A trace begins with its first event, as packets are opened well before `lttng start`.
 * But a snapshot's tables are older than all its other packets, and don't count.
 */
static int64_t start_streams(struct reader *r)
{
	int64_t event = TIME_MAX, packet = TIME_MAX;

	for (unsigned int i = 0; i < r->streams->len; i++) {
		struct ctf_stream *s = r->streams->pdata[i];
		int64_t first = start_stream(r, s);

		event = MIN(event, first);
		if (channel_use(s->channel).timed)
			packet = MIN(packet, g_array_index(s->files, struct ctf_file, 0).begin);
	}
	return MAX(event == TIME_MAX ? 0 : event, packet == TIME_MAX ? 0 : packet);
}

bool ctf_read(struct trace *trace, const struct trace_sink *sink, GError **err)
{
	g_autoptr(GTree) by_name = ctf_files_find(trace, sink, err);
	g_autoptr(GPtrArray) streams = g_ptr_array_new();
	struct reader r = { .trace = trace, .sink = sink, .streams = streams };

	if (!by_name)
		return false;
	for (unsigned int i = 0; i < trace->metadata->events->len; i++) {
		struct ctf_event *event = trace->metadata->events->pdata[i];

		event->class.binding = sink->bind(sink->data, &event->class);
	}
	g_tree_foreach(by_name, add_stream, &r);

	r.heap = g_new0(struct ctf_stream *, streams->len);
	r.elements = g_new(uint64_t, MAX_ELEMENTS);
	trace->begin = start_streams(&r);
	merge(&r);
	for (unsigned int i = 0; i < streams->len; i++)
		trace->end =
			MAX(trace->end, ((struct ctf_stream *)streams->pdata[i])->position.end);
	if (sink->positions) {
		if (!*sink->positions)
			*sink->positions =
				g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
		g_tree_foreach(by_name, save_position, *sink->positions);
	}
	g_free(r.elements);
	g_free(r.heap);
	return true;
}
