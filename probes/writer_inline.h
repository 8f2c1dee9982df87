/* SPDX-License-Identifier: GPL-2.0-only */
/* The part of the writer that runs at every hit. */
#ifndef LTTNG_KVM_PROBES_WRITER_INLINE_H
#define LTTNG_KVM_PROBES_WRITER_INLINE_H

#include "compat/kernel.h"
#include "probes/writer.h"

bool writer_tracks_current(struct lttng_kernel_session *session);
void writer_deliver(struct lttng_kernel_probe_ctx *probe, const void *payload, size_t size,
		    const u64 *stack);
void writer_unpack_and_deliver(struct lttng_kernel_probe_ctx *probe, const struct event_type *type,
			       const void *payload, size_t size);

/* A failed removal leaves a stub in the list, which is no listener. */
#define for_each_listener(listener, first)                                 \
	for (listener = (first); listener;                                 \
	     listener = READ_ONCE(listener[1].func) ? listener + 1 : NULL) \
		if (likely(READ_ONCE(listener->func) == (void *)outlet_listener))

static __always_inline struct lttng_kernel_event_recorder *
writer_recorder(struct lttng_kernel_event_common *event)
{
	return container_of(event, struct lttng_kernel_event_recorder, parent);
}

static __always_inline bool writer_is_running(const struct lttng_kernel_channel_common *channel)
{
	return READ_ONCE(channel->session->active) && READ_ONCE(channel->enabled);
}

static __always_inline bool writer_has_tracker(const struct lttng_kernel_session *session)
{
	return (unsigned long)session->pid_tracker.p | (unsigned long)session->vpid_tracker.p |
	       (unsigned long)session->uid_tracker.p | (unsigned long)session->vuid_tracker.p |
	       (unsigned long)session->gid_tracker.p | (unsigned long)session->vgid_tracker.p;
}

static __always_inline bool writer_admits(const struct lttng_kernel_channel_common *channel)
{
	return likely(writer_is_running(channel)) &&
	       (likely(!writer_has_tracker(channel->session)) ||
		writer_tracks_current(channel->session));
}

static __always_inline void writer_record(struct lttng_kernel_probe_ctx *probe, const void *payload,
					  size_t size)
{
	struct lttng_kernel_event_recorder *recorder = writer_recorder(probe->event);
	const struct lttng_kernel_channel_buffer_ops *ops = recorder->chan->ops;
	struct lttng_kernel_ring_buffer_ctx context __uninitialized;

	lib_ring_buffer_ctx_init(&context, recorder, size, 1, probe);
	/* LTTng counts a record that has no room as discarded. */
	if (unlikely(ops->event_reserve(&context) < 0))
		return;
	ops->event_write(&context, payload, size, 1);
	ops->event_commit(&context);
}

static __always_inline bool writer_passes_filter(struct lttng_kernel_probe_ctx *probe,
						 const u64 *stack)
{
	const struct lttng_kernel_event_common *event = probe->event;

	return !READ_ONCE(event->eval_filter) ||
	       event->run_filter(event, (const char *)stack, probe, NULL) ==
		       LTTNG_KERNEL_EVENT_FILTER_ACCEPT;
}

/*
 * Offers one hit to every listener. Either the payload is ready, and `values` and `pack` are NULL.
 * Or `values` has the fields widened to 64 bits, as a filter takes them, and pack() makes the
 * payload from them once the filter has passed.
 */
static __always_inline void writer_emit(const struct event_type *type, void *payload, size_t size,
					const u64 *values,
					void (*pack)(void *payload, const u64 *values),
					bool interruptible)
{
	struct lttng_kernel_probe_ctx probe __uninitialized;
	struct tracepoint_func *listener;

	probe.interruptible = interruptible;
	/* LTTng frees its events after an RCU grace period. */
	compat_probe_preempt_disable();
	for_each_listener(listener, outlet_listeners(&type->outlet)) {
		struct lttng_kernel_event_common *event = listener->data;
		bool is_recorder = event->type == LTTNG_KERNEL_EVENT_TYPE_RECORDER;

		if (unlikely(!READ_ONCE(event->enabled)))
			continue;
		if (likely(is_recorder) ? !writer_admits(&writer_recorder(event)->chan->parent)
					: compat_counter_channel(event) &&
						  !writer_admits(compat_counter_channel(event)))
			continue;
		probe.event = event;
		if (values && !writer_passes_filter(&probe, values))
			continue;
		if (pack)
			pack(payload, values);
		if (likely(is_recorder && (values || !READ_ONCE(event->eval_filter))))
			writer_record(&probe, payload, size);
		else if (values)
			writer_deliver(&probe, payload, size, values);
		else
			writer_unpack_and_deliver(&probe, type, payload, size);
	}
	compat_probe_preempt_enable();
}

#endif
