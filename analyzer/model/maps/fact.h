/* SPDX-License-Identifier: GPL-2.0-only */
/* A range of a map as a fact: `number` is its first address, and `text` the rest. */
#ifndef LTTNG_KVM_MODEL_MAPS_FACT_H
#define LTTNG_KVM_MODEL_MAPS_FACT_H

#include "kvm/devices.h"

const char *map_fact_key(enum space space);
/* "LENGTH OFFSET REGION DEVICE". The caller frees it. */
char *map_fact_text(const struct device_range *range);
/* False if it is another fact, or malformed. The range's names point into `text`, which changes. */
bool map_fact_parse(const char *key, uint64_t number, char *text, struct device_range *range);

#endif
