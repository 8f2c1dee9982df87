/* SPDX-License-Identifier: GPL-2.0-only */
/* Each VM's exits over time, and its slowest, in memory that doesn't grow with the trace. */
#ifndef LTTNG_KVM_VIEWS_PAGE_ACTIVITY_H
#define LTTNG_KVM_VIEWS_PAGE_ACTIVITY_H

#include <json.h>

#include "model/model.h"

#define ALL_VMS (-1)

/* Observes the model, which must outlive it. */
struct activity *activity_create(struct model *model);
void activity_destroy(struct activity *activity);
/*
 * For a finished model. Adds "bin_ns", "series": [{name, id, counts}] for the commonest reasons
 * and then the rest, and "slowest", without halts. Times count from the model's `begin`.
 */
void activity_put(struct activity *activity, int64_t pid, json_object *view);

#endif
