/* SPDX-License-Identifier: GPL-2.0-only */
/* An LTTng trigger that tells us of each slow exit, and of each halt whose wake-up was slow. */
#ifndef LTTNG_KVM_HOST_TRIGGER_H
#define LTTNG_KVM_HOST_TRIGGER_H

#include "host/session.h"

struct slow_exits {
	uint64_t count;
	uint64_t worst_ns;
	uint64_t worst_pid;
};

struct trigger;

struct trigger *trigger_create(const struct session *session, uint64_t threshold_ns, GError **err);
void trigger_destroy(struct trigger *trigger);
/* Adds the exits reported since the last call to `slow`. Doesn't wait. */
bool trigger_collect(struct trigger *trigger, struct slow_exits *slow, GError **err);

#endif
