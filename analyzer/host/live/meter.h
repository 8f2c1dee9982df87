/* SPDX-License-Identifier: GPL-2.0-only */
/* Reads the module's statistics, which are kept while a meter is open. It needs nothing of LTTng's.
 */
#ifndef LTTNG_KVM_HOST_LIVE_METER_H
#define LTTNG_KVM_HOST_LIVE_METER_H

#include "base/times.h"
#include "host/live/reading.h"

#define METER_MIN_INTERVAL (NS_PER_SECOND / 10)

struct meter;

/* Loads the module if need be. Call with signals held. Exits are being counted when it returns. */
struct meter *meter_open(GError **err);
void meter_close(struct meter *meter);
/* What has happened since the last call, or since the meter was opened. */
struct reading *meter_read(struct meter *meter, GError **err);
/* How long it is until `interval_ns` will have passed since then: at most an hour, or 0. */
int meter_ms_left(const struct meter *meter, uint64_t interval_ns);
/* Sleeps until then. False if a signal told us to stop first. */
bool meter_wait(const struct meter *meter, uint64_t interval_ns);

/* As meter_ms_left(), for an interval that began at that g_get_monotonic_time(). */
int interval_ms_left(gint64 began, uint64_t interval_ns);

#endif
