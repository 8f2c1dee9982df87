// SPDX-License-Identifier: GPL-2.0-only
#include <linux/bitmap.h>
#include <linux/module.h>
#include <linux/mutex.h>

#include "compat/kernel.h"
#include "fault.h"
#include "probes/outlet.h"

static DECLARE_BITMAP(taken, NR_OUTLETS);
static DECLARE_BITMAP(wanted, NR_OUTLETS);
/* Other tracers can attach to an outlet before our init, and detach after our exit. */
static void (*notify)(bool gained);
static DEFINE_MUTEX(notify_mutex);

static noinline int set_wanted(unsigned int index, bool value)
{
	assign_bit(index, wanted, value);
	mutex_lock(&notify_mutex);
	if (notify)
		notify(value);
	mutex_unlock(&notify_mutex);
	return 0;
}

void outlet_watch(void (*changed)(bool gained))
{
	mutex_lock(&notify_mutex);
	notify = changed;
	mutex_unlock(&notify_mutex);
}

/* clang-format off */
#define SIXTEEN(each, high)							\
	each(high##0) each(high##1) each(high##2) each(high##3) each(high##4)	\
	each(high##5) each(high##6) each(high##7) each(high##8) each(high##9)	\
	each(high##a) each(high##b) each(high##c) each(high##d) each(high##e)	\
	each(high##f)

#define EVERY_OUTLET(each)							\
	SIXTEEN(each, 0x0) SIXTEEN(each, 0x1) SIXTEEN(each, 0x2)		\
	SIXTEEN(each, 0x3) SIXTEEN(each, 0x4) SIXTEEN(each, 0x5)		\
	SIXTEEN(each, 0x6) SIXTEEN(each, 0x7) SIXTEEN(each, 0x8)		\
	SIXTEEN(each, 0x9) SIXTEEN(each, 0xa) SIXTEEN(each, 0xb)

/* The kernel passes these two callbacks no argument, so each outlet has its own. */
#define DEFINE_NAMED_OUTLET(n, name)						\
	static int gained_##n(void) { return set_wanted(n, true); }		\
	static void lost_##n(void) { set_wanted(n, false); }			\
	COMPAT_DECLARE_TRACE(name, TP_PROTO(int unused), TP_ARGS(unused));	\
	DEFINE_TRACE_FN(name, gained_##n, lost_##n, TP_PROTO(int unused), TP_ARGS(unused));

#define DEFINE_OUTLET(n) DEFINE_NAMED_OUTLET(n, COMPAT_PRIVATE_TRACEPOINT(n))
#define OUTLET_ADDRESS(n) &__PASTE(__tracepoint_, COMPAT_PRIVATE_TRACEPOINT(n)),

EVERY_OUTLET(DEFINE_OUTLET)

static struct tracepoint *const pool[] = { EVERY_OUTLET(OUTLET_ADDRESS) };
static_assert(ARRAY_SIZE(pool) == NR_OUTLETS);
/* clang-format on */

/* A macro, so that `name` is expanded before the kernel pastes it. */
#define DEFINE_CALL(name)                                                              \
	COMPAT_DECLARE_TRACE(name, TP_PROTO(void (*function)(void *), void *argument), \
			     TP_ARGS(function, argument));                             \
	DEFINE_TRACE(name, TP_PROTO(void (*function)(void *), void *argument),         \
		     TP_ARGS(function, argument))

#define CALL COMPAT_PRIVATE_TRACEPOINT(call)
DEFINE_CALL(CALL);

static void run_call(void *unused, void (*function)(void *), void *argument)
{
	preempt_disable();
	function(argument);
	preempt_enable();
}

void outlet_call(void (*function)(void *), void *argument)
{
	__PASTE(trace_, CALL)(function, argument);
}

void outlet_listener(void *event, int unused)
{
}

int outlet_take(struct outlet *outlet)
{
	unsigned int index = find_first_zero_bit(taken, NR_OUTLETS);

	if (index >= NR_OUTLETS)
		return -ENOSPC;
	__set_bit(index, taken);
	outlet->index = index;
	outlet->tracepoint = pool[index];
	return 0;
}

void outlet_give_back(const struct outlet *outlet)
{
	__clear_bit(outlet->index, taken);
}

bool outlet_is_wanted(const struct outlet *outlet)
{
	return test_bit(outlet->index, wanted);
}

int outlet_init(void)
{
	return fallible(-ENOMEM, __PASTE(register_trace_, CALL)(run_call, NULL));
}

void outlet_exit(void)
{
	__PASTE(unregister_trace_, CALL)(run_call, NULL);
	tracepoint_synchronize_unregister();
}
