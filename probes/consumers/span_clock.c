// SPDX-License-Identifier: GPL-2.0-only
#include <linux/kernel.h>
#include <linux/math64.h>

#include "probes/consumers/span_clock.h"

u64 lkvm_span_counter_khz;
u64 lkvm_span_ns_per_tick;

void lkvm_span_clock_set(u64 khz)
{
	lkvm_span_counter_khz = khz;
	lkvm_span_ns_per_tick = khz ? DIV_ROUND_CLOSEST(NSEC_PER_MSEC << 32, khz) : 1ULL << 32;
}

u64 lkvm_span_ticks_ago(u64 ns)
{
	u64 khz = lkvm_span_counter_khz, now = lkvm_span_ticks();

	return now - min(now, khz ? ns / NSEC_PER_USEC * khz / USEC_PER_MSEC : ns);
}

u64 lkvm_span_long_ns(u64 ticks)
{
	return mul_u64_u64_shr(ticks, lkvm_span_ns_per_tick, 32);
}
