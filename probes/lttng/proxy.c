// SPDX-License-Identifier: GPL-2.0-only
#include <linux/bitmap.h>
#include <linux/module.h>
#include <linux/mutex.h>

#include "compat/kernel.h"
#include "fault.h"
#include "probes/lttng/proxy.h"

static DECLARE_BITMAP(lkvm_proxy_taken, LKVM_NR_PROXIES);
static DECLARE_BITMAP(lkvm_proxy_enabled, LKVM_NR_PROXIES);
/*
 * Other tracers can attach to a proxy before our init and detach after our exit. The mutex keeps
 * those calls away from a callback that is not ready, or is gone.
 */
static void (*lkvm_proxy_notify)(bool enabled);
static DEFINE_MUTEX(lkvm_proxy_notify_mutex);

static noinline int lkvm_proxy_set_enabled(unsigned int index, bool value)
{
	assign_bit(index, lkvm_proxy_enabled, value);
	mutex_lock(&lkvm_proxy_notify_mutex);
	if (lkvm_proxy_notify)
		lkvm_proxy_notify(value);
	mutex_unlock(&lkvm_proxy_notify_mutex);
	return 0;
}

void lkvm_proxy_set_callback(void (*changed)(bool enabled))
{
	mutex_lock(&lkvm_proxy_notify_mutex);
	lkvm_proxy_notify = changed;
	mutex_unlock(&lkvm_proxy_notify_mutex);
}

/* clang-format off */
#define SIXTEEN(each, high)							\
	each(high##0) each(high##1) each(high##2) each(high##3) each(high##4)	\
	each(high##5) each(high##6) each(high##7) each(high##8) each(high##9)	\
	each(high##a) each(high##b) each(high##c) each(high##d) each(high##e)	\
	each(high##f)

#define EVERY_PROXY(each)							\
	SIXTEEN(each, 0x0) SIXTEEN(each, 0x1) SIXTEEN(each, 0x2)		\
	SIXTEEN(each, 0x3) SIXTEEN(each, 0x4) SIXTEEN(each, 0x5)		\
	SIXTEEN(each, 0x6) SIXTEEN(each, 0x7) SIXTEEN(each, 0x8)		\
	SIXTEEN(each, 0x9) SIXTEEN(each, 0xa) SIXTEEN(each, 0xb)

/* The kernel passes these two callbacks no argument, so each proxy has its own. */
#define DEFINE_NAMED_PROXY(n, name)							\
	static int lkvm_proxy_reg_##n(void) { return lkvm_proxy_set_enabled(n, true); }	\
	static void lkvm_proxy_unreg_##n(void) { lkvm_proxy_set_enabled(n, false); }	\
	LKVM_COMPAT_DECLARE_TRACE(name, TP_PROTO(int unused), TP_ARGS(unused));		\
	DEFINE_TRACE_FN(name, lkvm_proxy_reg_##n, lkvm_proxy_unreg_##n,			\
			TP_PROTO(int unused), TP_ARGS(unused));

#define DEFINE_PROXY(n) DEFINE_NAMED_PROXY(n, LKVM_COMPAT_PRIVATE_TRACEPOINT(n))
#define PROXY_ADDRESS(n) &__PASTE(__tracepoint_, LKVM_COMPAT_PRIVATE_TRACEPOINT(n)),

EVERY_PROXY(DEFINE_PROXY)

static struct tracepoint *const lkvm_proxy_pool[] = { EVERY_PROXY(PROXY_ADDRESS) };
static_assert(ARRAY_SIZE(lkvm_proxy_pool) == LKVM_NR_PROXIES);
/* clang-format on */

/* A macro, so that `name` is expanded before the kernel pastes it. */
#define DEFINE_CALL(name)                                                                   \
	LKVM_COMPAT_DECLARE_TRACE(name, TP_PROTO(void (*function)(void *), void *argument), \
				  TP_ARGS(function, argument));                             \
	DEFINE_TRACE(name, TP_PROTO(void (*function)(void *), void *argument),              \
		     TP_ARGS(function, argument))

#define CALL LKVM_COMPAT_PRIVATE_TRACEPOINT(call)
DEFINE_CALL(CALL);

static void lkvm_proxy_run_call(void *unused, void (*function)(void *), void *argument)
{
	preempt_disable();
	function(argument);
	preempt_enable();
}

void lkvm_proxy_call_in_probe(void (*function)(void *), void *argument)
{
	__PASTE(trace_, CALL)(function, argument);
}

void lkvm_proxy_listener(void *event, int unused)
{
}

int lkvm_proxy_get(struct lkvm_proxy *proxy)
{
	unsigned int index = find_first_zero_bit(lkvm_proxy_taken, LKVM_NR_PROXIES);

	if (index >= LKVM_NR_PROXIES)
		return -ENOSPC;
	__set_bit(index, lkvm_proxy_taken);
	proxy->index = index;
	proxy->tracepoint = lkvm_proxy_pool[index];
	return 0;
}

void lkvm_proxy_put(const struct lkvm_proxy *proxy)
{
	__clear_bit(proxy->index, lkvm_proxy_taken);
}

bool lkvm_proxy_is_enabled(const struct lkvm_proxy *proxy)
{
	return test_bit(proxy->index, lkvm_proxy_enabled);
}

int lkvm_proxy_init(void)
{
	return lkvm_fallible(-ENOMEM, __PASTE(register_trace_, CALL)(lkvm_proxy_run_call, NULL));
}

void lkvm_proxy_exit(void)
{
	__PASTE(unregister_trace_, CALL)(lkvm_proxy_run_call, NULL);
	tracepoint_synchronize_unregister();
}
