/* SPDX-License-Identifier: GPL-2.0-only */
/* Finding traces and reading their events in order of time. */
#ifndef LTTNG_KVM_TRACE_TRACE_H
#define LTTNG_KVM_TRACE_TRACE_H

#include "base/error.h"
#include "trace/event.h"

/* One recording of one host: a folder with metadata, or all its chunks or snapshots. */
struct trace {
	char *path; /* as the user gave it */
	char *hostname; /* safe text */
	/* `begin` is known before the first event is delivered, and `end` after the last. */
	int64_t begin, end;
	GPtrArray *folders; /* of char * */
	struct ctf_metadata *metadata; /* NULL if libbabeltrace2 has to read it */
	GPtrArray *classes; /* owns those that libbabeltrace2 described */
	char *identity; /* what its chunks share, if libbabeltrace2 reads them */
};

enum loss_kind {
	LOSS_EVENTS, /* the tracer discarded `count` events; 0 if it can't be told how many */
	LOSS_PACKETS, /* `count` packets are missing */
	LOSS_DAMAGE, /* a file is cut or damaged */
	LOSS_GAP, /* kvm_statedump_gap: an event could not be recorded */
	LOSS_UNTRACED, /* before a snapshot's stream, or after `lttng stop`: not counted as loss */
};

struct loss_range {
	enum loss_kind kind;
	int64_t begin, end;
	uint64_t count;
	bool harmless; /* in a channel that holds only tables */
};

struct trace_sink {
	void *data;
	/* Once a class, before its first event. Returns class->binding; NULL skips its events. */
	void *(*bind)(void *data, const struct event_class *class);
	/* Returns false to stop reading. */
	bool (*event)(void *data, const struct event *event);
	/* Comes before any event later than range->begin. May be NULL: damage is then silent. */
	void (*loss)(void *data, const struct loss_range *range);
	void (*progress)(void *data, double fraction); /* may be NULL */
	/* If set, carries each stream's counters from one chunk's read to the next. */
	GHashTable **positions;
};

/* Every recording with KVM events under these paths, as struct trace *. Never empty. */
GPtrArray *traces_open(char *const *paths, int nr_paths, GError **err);
/* The same, for a path that must hold one recording. */
struct trace *trace_open(const char *path, GError **err);
void trace_close(struct trace *trace);
typedef struct trace trace_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(trace_t, trace_close)

/* May be called again. Different traces may be read on different threads. */
bool trace_read(struct trace *trace, const struct trace_sink *sink, GError **err);

#endif
