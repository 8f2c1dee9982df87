// SPDX-License-Identifier: GPL-2.0-only
#include "trace/ctf/stream.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/times.h"

#define PACKET_MAGIC 0xc1fc1fc1
/* LTTng's packets start at multiples of this, so a search after damage looks there. */
#define PAGE 4096
#define LOAD_SLACK 16

static void clear_file(void *file)
{
	g_free(((struct ctf_file *)file)->path);
}

struct ctf_stream *ctf_stream_create(const struct ctf_metadata *metadata)
{
	struct ctf_stream *s = g_new0(struct ctf_stream, 1);

	s->metadata = metadata;
	s->fresh_file = true;
	s->window_size = PAGE;
	s->files = g_array_new(false, false, sizeof(struct ctf_file));
	g_array_set_clear_func(s->files, clear_file);
	return s;
}

void ctf_stream_destroy(void *stream)
{
	struct ctf_stream *s = stream;

	g_array_unref(s->files);
	g_free(s->window);
	g_free(s);
}

static struct ctf_file *current_file(const struct ctf_stream *s)
{
	return &g_array_index(s->files, struct ctf_file, s->file);
}

bool ctf_stream_fill(struct ctf_stream *s, uint64_t offset, uint64_t bytes)
{
	int fd = open(current_file(s)->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	ssize_t got;

	if (fd < 0)
		return false;
	if (!s->window || bytes > s->window_size) {
		s->window_size = MAX(s->window_size, bytes);
		g_free(s->window);
		s->window = g_malloc0(s->window_size + LOAD_SLACK);
	}
	got = pread(fd, s->window, s->window_size, (off_t)offset);
	close(fd);
	s->window_offset = offset;
	s->window_end = offset + MAX(got, 0);
	return got >= (ssize_t)bytes;
}

static uint64_t slot(const uint8_t *header, struct ctf_slot where, uint64_t if_absent)
{
	return where.bits ? ctf_bits(header, where.at, where.bits) : if_absent;
}

static int64_t to_time(const struct ctf_metadata *metadata, uint64_t clock)
{
	return clock < TIME_MAX ? (int64_t)clock + metadata->clock_offset : -1;
}

/* Returns what is wrong with the packet at packet_offset, or NULL. */
static const char *read_packet(struct ctf_stream *s, struct ctf_packet *p)
{
	const struct ctf_metadata *m = s->metadata;
	uint64_t left = current_file(s)->size - s->packet_offset;
	uint64_t available = MIN(left, CTF_MAX_HEADER) * 8;
	const uint8_t *header = ctf_stream_map(s, 0, available);
	const struct ctf_channel *c;

	if (!header)
		return "it can't be read";
	if (available < m->header_size)
		return "it is cut short";
	if (slot(header, m->magic, 0) != PACKET_MAGIC)
		return "a packet has no magic number";
	c = ctf_metadata_channel(m, slot(header, m->channel_id, 0));
	if (!c || (s->channel && c != s->channel))
		return "a packet is of an unknown channel";
	if (available < c->first_event)
		return "it is cut short";
	*p = (struct ctf_packet){
		.channel = c,
		.instance = slot(header, m->instance, 0),
		.content_bits = slot(header, c->content_size, 0),
		.bytes = slot(header, c->packet_size, 0) / 8,
		.bounds = {
			.begin = to_time(m, slot(header, c->begin, 0)),
			.end = to_time(m, slot(header, c->end, 0)),
			.cpu = (int)slot(header, c->cpu, UINT32_MAX),
			.has_sequence = c->sequence.bits,
			.sequence = slot(header, c->sequence, 0),
			.discarded = slot(header, c->discarded, 0),
		},
		.clock = slot(header, c->begin, 0),
	};
	if (p->content_bits < c->first_event || p->content_bits > p->bytes * 8)
		return "a packet's sizes are impossible";
	if (p->bounds.begin < 0 || p->bounds.end < p->bounds.begin || p->bounds.end >= TIME_MAX)
		return "a packet's times are impossible";
	return (p->content_bits + 7) / 8 > left ? "it is cut short" : NULL;
}

bool ctf_stream_probe(const struct ctf_metadata *metadata, const struct ctf_file *file,
		      uint64_t reach, struct ctf_packet *packet)
{
	struct ctf_stream *s = ctf_stream_create(metadata);
	struct ctf_file copy = { .path = g_strdup(file->path), .size = file->size };
	bool found = false;

	g_array_append_val(s->files, copy);
	for (; !found && s->packet_offset < MIN(reach, file->size); s->packet_offset += PAGE)
		found = !read_packet(s, packet);
	ctf_stream_destroy(s);
	return found;
}

void ctf_stream_damage(struct ctf_stream *s, const char *why)
{
	struct ctf_file *file = current_file(s);

	if (!file->warned && s->out->sink) {
		warning("%s is damaged at byte %" PRIu64 ": %s; using its whole packets",
			file->path, MIN(s->packet_offset, file->size), why);
		file->warned = true;
	}
	feed_damage(s->out, s->time);
}

static bool next_in_file(struct ctf_stream *s)
{
	const struct ctf_file *file = current_file(s);
	struct ctf_packet p;

	while (s->packet_offset < file->size) {
		const char *problem = read_packet(s, &p);

		if (problem) {
			ctf_stream_damage(s, problem);
			s->packet_offset = ctf_align(s->packet_offset + 1, PAGE);
		} else if (s->fresh_file && feed_packet_is_repeat(s->out, &p.bounds)) {
			s->packet_offset += MIN(p.bytes, file->size);
		} else {
			feed_packet(s->out, &p.bounds);
			s->packet = p;
			s->packet.bytes = MIN(p.bytes, file->size);
			s->clock = p.clock;
			s->time = p.bounds.begin;
			s->at = p.channel->first_event;
			s->fresh_file = false;
			return true;
		}
	}
	if (file->lost_tail || s->packet_offset > file->size)
		ctf_stream_damage(s, "it is cut short");
	return false;
}

bool ctf_stream_next_packet(struct ctf_stream *s)
{
	s->packet_offset += s->packet.bytes;
	s->bytes_done += s->packet.bytes;
	s->time = s->out->position.end;
	s->packet.bytes = s->packet.content_bits = 0;
	for (; s->file < s->files->len; s->file++) {
		if (next_in_file(s))
			return true;
		s->packet_offset = s->window_offset = s->window_end = 0;
		s->fresh_file = true;
	}
	feed_stream_end(s->out);
	return false;
}
