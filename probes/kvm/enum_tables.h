/* SPDX-License-Identifier: GPL-2.0-only */
/* Gathers the tables of KVM's events into one set, and names them. */
#ifndef LTTNG_KVM_PROBES_KVM_ENUM_TABLES_H
#define LTTNG_KVM_PROBES_KVM_ENUM_TABLES_H

#include "probes/kvm/event.h"

/* Adds the tables of `event`'s print format. */
int lkvm_enum_tables_add(struct lkvm_enum_set *set, const struct lkvm_event *event,
			 const char *format);

/*
 * Adds the architecture's tables, the halts and the flags, and binds every event type that
 * describes an exit. `events` lists every struct lkvm_event. `reasons` is set to the table that
 * names `reason`, or to NULL if no exit has a name.
 */
int lkvm_enum_tables_finish(struct lkvm_enum_set *set, const struct list_head *events,
			    const struct lkvm_event_type *exit,
			    const struct lkvm_enum_map **reasons);

#endif
