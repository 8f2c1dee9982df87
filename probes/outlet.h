/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * LTTng attaches only to tracepoints, by name, so each of our events borrows one from a pool. An
 * outlet is never fired. It tells us when LTTng listens, and its list of probes is the list of
 * LTTng events to write to.
 */
#ifndef LTTNG_KVM_PROBES_OUTLET_H
#define LTTNG_KVM_PROBES_OUTLET_H

#include <linux/tracepoint.h>

#define NR_OUTLETS 192

struct outlet {
	struct tracepoint *tracepoint;
	unsigned int index;
};

int outlet_init(void);
void outlet_exit(void);

/*
 * `changed` is called with tracepoints_mutex held, when an outlet gains or loses all listeners.
 * NULL ends that, and waits for a call in progress.
 */
void outlet_watch(void (*changed)(bool gained));

/* Callers serialize these two. */
int outlet_take(struct outlet *outlet);
void outlet_give_back(const struct outlet *outlet);

bool outlet_is_wanted(const struct outlet *outlet);

/* The probe that LTTng attaches. Its data is a struct lttng_kernel_event_common. */
void outlet_listener(void *event, int unused);

/*
 * A list of probes may be walked only from inside some tracepoint's probe, whichever kind of RCU
 * this kernel guards those with. This runs `function` in such a place. It can't sleep there.
 */
void outlet_call(void (*function)(void *), void *argument);

/* The first listener, or NULL. Called inside a probe, with preemption off. */
static inline struct tracepoint_func *outlet_listeners(const struct outlet *outlet)
{
	return rcu_dereference_raw(outlet->tracepoint->funcs);
}

#endif
