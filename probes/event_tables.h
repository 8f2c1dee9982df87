/* SPDX-License-Identifier: GPL-2.0-only */
/* Gathers the tables of KVM's events into one set, and names them. */
#ifndef LTTNG_KVM_PROBES_EVENT_TABLES_H
#define LTTNG_KVM_PROBES_EVENT_TABLES_H

#include "probes/kvm_event.h"

int event_tables_add(struct trace_enum_set *set, const struct kvm_event *event, const char *format);

/* Adds the architecture's tables and the halts. `reasons` is NULL if no exit has a name. */
int event_tables_finish(struct trace_enum_set *set, const struct event_type *exit,
			const struct event_type *span, const struct trace_enum_map **reasons);

/* States that `map` names the whole of an unsigned field. */
int event_tables_name_field(struct trace_enum_set *set, const struct event_type *type,
			    const char *field, const struct trace_enum_map *map);

#endif
