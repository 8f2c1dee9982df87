/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Exits, one interval at a time. It records spans alone: an exit is then one record, which is in
 * one chunk, which is read once and deleted. So no exit can be counted twice, or cut in two.
 */
#ifndef LTTNG_KVM_HOST_SAMPLER_H
#define LTTNG_KVM_HOST_SAMPLER_H

#include "host/sample.h"

struct sampler;

/* Call with signals held. `pids` is as in base/ids.h, and must outlive the sampler. */
struct sampler *sampler_create(uint64_t interval_ns, GArray *pids, GError **err);
bool sampler_destroy(struct sampler *sampler, GError **err);
/* Call it often; it doesn't wait. Sets `fresh` if an interval has ended. */
bool sampler_poll(struct sampler *sampler, bool *fresh, GError **err);
/* Stops recording, and makes a last interval of what is left. */
bool sampler_finish(struct sampler *sampler, GError **err);
/* The latest interval; its reports are NULL before the first. */
const struct sample *sampler_latest(const struct sampler *sampler);

#endif
