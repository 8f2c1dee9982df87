/* SPDX-License-Identifier: GPL-2.0-only */
/* What the analyses' documents have in common. */
#ifndef LTTNG_KVM_ANALYSIS_ROWS_H
#define LTTNG_KVM_ANALYSIS_ROWS_H

#include "model/model.h"
#include "output/output.h"

/* pid and vm; null where the trace can't tell. */
void put_vm(json_object *row, const struct model *model, int32_t pid);
/* pid, vm, vcpu and tid. */
void put_vcpu(json_object *row, const struct model *model, const struct vcpu *vcpu);
/* STATE_ns for each state from `first` on. */
void put_states(json_object *row, const uint64_t *spent, enum vcpu_state first);
/* begin_ns, end_ns and duration_ns. */
void put_period(json_object *document, int64_t begin, int64_t end);
/* By pid, id and tid. */
int vcpu_compare(const struct vcpu *a, const struct vcpu *b);

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#endif
