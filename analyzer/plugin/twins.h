/* SPDX-License-Identifier: GPL-2.0-only */
/* The filter's output twin of each trace, stream and class that comes in. */
#ifndef LTTNG_KVM_PLUGIN_TWINS_H
#define LTTNG_KVM_PLUGIN_TWINS_H

#include "kvm/names.h"
#include "plugin/fields.h"

#define DECODED_FIELD "decoded"

struct twins {
	bt_self_component *component;
	GHashTable *traces, *streams;
};

struct twin_trace {
	const bt_trace *from;
	bt_trace *to;
	struct names *names;
	GHashTable *channels; /* bt_stream_class -> its twin */
	GHashTable *events; /* bt_event_class -> struct twin_event */
};

struct twin_stream {
	struct twin_trace *trace;
	bt_stream *to;
	bt_packet *packet;
};

struct twin_event {
	bt_event_class *to;
	struct event_class *class;
	bool is_row, is_decoded;
};

void twins_init(struct twins *twins, bt_self_component *component);
void twins_deinit(struct twins *twins);
/* These make the twin on first use. */
struct twin_stream *twin_stream(struct twins *twins, const bt_stream *from);
const struct twin_event *twin_event(struct twin_stream *stream, const bt_event_class *from);
void twin_stream_end(struct twins *twins, const bt_stream *from);

#endif
