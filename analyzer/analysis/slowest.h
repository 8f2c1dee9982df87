/* SPDX-License-Identifier: GPL-2.0-only */
/* The longest exits, and what happened inside them. */
#ifndef LTTNG_KVM_ANALYSIS_SLOWEST_H
#define LTTNG_KVM_ANALYSIS_SLOWEST_H

#include <json.h>

#include "model/model.h"

/* Observes the model, which must outlive it, and sets FOLLOW_STATES. */
struct slowest *slowest_create(struct model *model, unsigned int limit, bool with_halts);
void slowest_destroy(struct slowest *slowest);
/*
 * Needs the trace still open. A row has name, id, time_ns, duration_ns, guest_rip (hexadecimal
 * text, or null), pid, vm, vcpu, tid, STATE_ns where known, events: [{offset_ns, name, fields}]
 * and more_events.
 */
json_object *slowest_document(struct slowest *slowest);

#endif
