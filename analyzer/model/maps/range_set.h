/* SPDX-License-Identifier: GPL-2.0-only */
/* Ranges that don't overlap: a GTree of struct device_range, by space and address. */
#ifndef LTTNG_KVM_MODEL_MAPS_RANGE_SET_H
#define LTTNG_KVM_MODEL_MAPS_RANGE_SET_H

#include "kvm/devices.h"

GTree *range_set_create(void);
/* Adds a copy, in place of whatever had those addresses. Its text is not copied. */
void range_set_add(GTree *set, const struct device_range *range);
/* NULL if no range has the address. */
const struct device_range *range_set_find(GTree *set, enum space space, uint64_t address);

#endif
