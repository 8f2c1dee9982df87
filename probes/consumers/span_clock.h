/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Spans are timed with the cycle counter where it is stable: it is far cheaper than the monotonic
 * clock. Either one's unit is called a tick.
 */
#ifndef LTTNG_KVM_PROBES_CONSUMERS_SPAN_CLOCK_H
#define LTTNG_KVM_PROBES_CONSUMERS_SPAN_CLOCK_H

#include <linux/ktime.h>
#include <linux/overflow.h>
#include <linux/timex.h>

extern u64 lkvm_span_counter_khz; /* 0: the monotonic clock */
extern u64 lkvm_span_ns_per_tick; /* with 32 bits of fraction */

/* Sets those two. Call it only while spans are off. */
void lkvm_span_clock_set(u64 khz);

u64 lkvm_span_ticks_ago(u64 ns);

/* Out of line, because 128-bit arithmetic makes its function realign the stack. */
__cold u64 lkvm_span_long_ns(u64 ticks);

static __always_inline u64 lkvm_span_ticks(void)
{
	return likely(lkvm_span_counter_khz) ? get_cycles() : ktime_get_mono_fast_ns();
}

static __always_inline u64 lkvm_span_ns_since(u64 start, u64 now)
{
	u64 ticks, product;

	/* The clock can step back by a few nanoseconds between CPUs. */
	if (unlikely(check_sub_overflow(now, start, &ticks)))
		return 0;
	if (unlikely(check_mul_overflow(ticks, lkvm_span_ns_per_tick, &product)))
		return lkvm_span_long_ns(ticks);
	return product >> 32;
}

#endif
