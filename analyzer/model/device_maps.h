/* SPDX-License-Identifier: GPL-2.0-only */
/* Which device each VM has at an address, by all that the trace and the user have to tell. */
#ifndef LTTNG_KVM_MODEL_DEVICE_MAPS_H
#define LTTNG_KVM_MODEL_DEVICE_MAPS_H

#include "kvm/devices.h"
#include "model/model.h"

/* Call this before reading. The model then keeps the trace's maps, whatever the filter's times. */
void device_maps_follow(struct model *model);
/* After that: reads the files of --map, each VM:FILE. `specs` may be NULL. */
bool device_maps_read(struct model *model, const GPtrArray *specs, struct trace *trace,
		      GError **err);
/* NULL if nothing names the address. The range is good until more of the trace is read. */
const struct device_range *device_maps_find(const struct model *model, const struct vm *vm,
					    enum space space, uint64_t address);

#endif
