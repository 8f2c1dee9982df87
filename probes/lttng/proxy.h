/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Proxy tracepoints. LTTng attaches only to tracepoints, which it finds by name, and ours must be
 * defined at compile time. So each event type that we describe at run time takes a proxy from a
 * fixed pool.
 *
 * A proxy is never fired. Its registration callbacks tell us when the event is enabled. Its list of
 * probes has one entry, a listener, for each LTTng event that wants the records.
 */
#ifndef LTTNG_KVM_PROBES_LTTNG_PROXY_H
#define LTTNG_KVM_PROBES_LTTNG_PROXY_H

#include <linux/tracepoint.h>

#define LKVM_NR_PROXIES 192

struct lkvm_proxy {
	struct tracepoint *tracepoint;
	unsigned int index;
};

int lkvm_proxy_init(void);
void lkvm_proxy_exit(void);

/*
 * Sets the function to call when any proxy gains its first listener or loses its last. It is called
 * with the kernel's tracepoints_mutex held. Passing NULL ends the calls, and waits for one in
 * progress.
 */
void lkvm_proxy_set_callback(void (*changed)(bool enabled));

/* Take a proxy from the pool, and put it back. Callers serialize these two. */
int lkvm_proxy_get(struct lkvm_proxy *proxy);
void lkvm_proxy_put(const struct lkvm_proxy *proxy);

bool lkvm_proxy_is_enabled(const struct lkvm_proxy *proxy);

/* The probe that LTTng attaches. Its data is a struct lttng_kernel_event_common. */
void lkvm_proxy_listener(void *event, int unused);

/*
 * Runs `function` inside a probe, with preemption off, so that it may walk lists of listeners.
 *
 * The kernel frees such a list once all running probes have returned. Which kind of RCU it waits
 * with differs between kernels, so the one portable way to be a reader is to be a probe. This fires
 * a private tracepoint whose probe calls `function`.
 */
void lkvm_proxy_call_in_probe(void (*function)(void *), void *argument);

/* The first listener, or NULL. Called inside a probe, with preemption off. */
static inline struct tracepoint_func *lkvm_proxy_listeners(const struct lkvm_proxy *proxy)
{
	return rcu_dereference_raw(proxy->tracepoint->funcs);
}

#endif
