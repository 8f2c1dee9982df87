/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * An event that is enabled in two channels has a class in each, and each hit is written to both.
 * Either channel may filter or discard some hits, so neither can be left out. Copies are found one
 * by one instead: they follow each other on one CPU, and differ only in their times and contexts.
 */
#ifndef LTTNG_KVM_TRACE_TWINS_H
#define LTTNG_KVM_TRACE_TWINS_H

#include "trace/event.h"

/* For twins_add_class(). */
GHashTable *twins_table_create(void);
/* Sets `twins` in every class that shares its name with another in the table. */
void twins_add_class(GHashTable *table, struct event_class *class);
/* For each event of a class with `twins`, in order of time. */
bool twins_is_copy(const struct event *event);

#endif
