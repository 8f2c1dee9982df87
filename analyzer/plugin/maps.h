/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A filter can't change the traces, streams and classes that come in. This maps each of them to a
 * copy, which goes out.
 */
#ifndef LTTNG_KVM_PLUGIN_MAPS_H
#define LTTNG_KVM_PLUGIN_MAPS_H

#include "kvm/names.h"
#include "plugin/fields.h"

#define DECODED_FIELD "decoded"

struct maps {
	bt_self_component *component;
	GHashTable *traces, *streams;
};

struct mapped_trace {
	const bt_trace *from;
	bt_trace *to;
	struct names *names;
	GHashTable *channels; /* bt_stream_class -> its copy */
	GHashTable *events; /* bt_event_class -> struct mapped_event */
};

struct mapped_stream {
	struct mapped_trace *trace;
	bt_stream *to;
	bt_packet *packet;
};

struct mapped_event {
	bt_event_class *to;
	struct event_class *class;
	bool is_table_row, is_decoded;
};

void maps_init(struct maps *maps, bt_self_component *component);
void maps_deinit(struct maps *maps);
/* These make the copy on first use. */
struct mapped_stream *map_stream(struct maps *maps, const bt_stream *from);
const struct mapped_event *map_event(struct mapped_stream *stream, const bt_event_class *from);
void unmap_stream(struct maps *maps, const bt_stream *from);

#endif
