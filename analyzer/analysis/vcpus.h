/* SPDX-License-Identifier: GPL-2.0-only */
/* Where each vCPU's time went. */
#ifndef LTTNG_KVM_ANALYSIS_VCPUS_H
#define LTTNG_KVM_ANALYSIS_VCPUS_H

#include <json.h>

#include "model/model.h"

/* Fails, naming them, if the trace lacks entries and exits. */
bool vcpus_check(const struct model *model, GError **err);
/*
 * For a finished model that had FOLLOW_STATES. A row has pid, vm, vcpu, tid, total_ns, STATE_ns
 * for each of state_names, and preempted_by: [{tid, name, ns}]. The document's "missing" lists
 * the events without which some states can't be told apart.
 */
json_object *vcpus_document(struct model *model);

#endif
