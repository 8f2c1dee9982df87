/* SPDX-License-Identifier: GPL-2.0-only */
/* Converts libbabeltrace2's events and their classes to ours. */
#ifndef LTTNG_KVM_TRACE_BABELTRACE_EVENT_H
#define LTTNG_KVM_TRACE_BABELTRACE_EVENT_H

#include <babeltrace2/babeltrace.h>

#include "trace/event.h"

struct bt_converter {
	GArray *values, *elements;
};

struct event_class *bt_class_convert(const bt_event_class *from);
void bt_class_free(void *class);

/* -1 if unknown. */
int bt_packet_cpu(const bt_packet *packet);

void bt_converter_init(struct bt_converter *converter);
void bt_converter_deinit(struct bt_converter *converter);
/* Fills in the values and the CPU of an event whose class is set. They last until the next call. */
void bt_event_convert(struct bt_converter *converter, const bt_event *from, struct event *event);

#endif
