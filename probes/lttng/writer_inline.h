/* SPDX-License-Identifier: GPL-2.0-only */
/* The part of the writer that runs at every hit. */
#ifndef LTTNG_KVM_PROBES_LTTNG_WRITER_INLINE_H
#define LTTNG_KVM_PROBES_LTTNG_WRITER_INLINE_H

#include "compat/kernel.h"
#include "probes/lttng/writer.h"
#include "unpadded.h"

bool lkvm_writer_tracks_current(struct lttng_kernel_session *session);
void lkvm_writer_deliver(struct lttng_kernel_probe_ctx *probe, const void *payload, size_t size,
			 const u64 *stack);
void lkvm_writer_unpack_and_deliver(struct lttng_kernel_probe_ctx *probe,
				    const struct lkvm_event_type *type, const void *payload,
				    size_t size);

/*
 * Walks a proxy's probes, and skips those that aren't LTTng's: another tracer's, or the stub that
 * the kernel leaves when it has no memory to remove one.
 */
#define lkvm_for_each_listener(listener, first)                            \
	for (listener = (first); listener;                                 \
	     listener = READ_ONCE(listener[1].func) ? listener + 1 : NULL) \
		if (likely(READ_ONCE(listener->func) == (void *)lkvm_proxy_listener))

static __always_inline struct lttng_kernel_event_recorder *
lkvm_writer_recorder(struct lttng_kernel_event_common *event)
{
	return container_of(event, struct lttng_kernel_event_recorder, parent);
}

static __always_inline bool
lkvm_writer_is_running(const struct lttng_kernel_channel_common *channel)
{
	return READ_ONCE(channel->session->active) && READ_ONCE(channel->enabled);
}

static __always_inline bool lkvm_writer_has_tracker(const struct lttng_kernel_session *session)
{
	return (unsigned long)session->pid_tracker.p | (unsigned long)session->vpid_tracker.p |
	       (unsigned long)session->uid_tracker.p | (unsigned long)session->vuid_tracker.p |
	       (unsigned long)session->gid_tracker.p | (unsigned long)session->vgid_tracker.p;
}

static __always_inline bool lkvm_writer_accepts(const struct lttng_kernel_channel_common *channel)
{
	return likely(lkvm_writer_is_running(channel)) &&
	       (likely(!lkvm_writer_has_tracker(channel->session)) ||
		lkvm_writer_tracks_current(channel->session));
}

/* For a few words this is quicker than a call of memcpy(). `size` is at least one word. */
static __always_inline void lkvm_writer_copy(char *to, const char *from, size_t size)
{
	size_t at = size - sizeof(u64);

	if (__builtin_constant_p(size) && IS_ENABLED(CONFIG_HAVE_EFFICIENT_UNALIGNED_ACCESS)) {
		__builtin_memcpy(to, from, size);
		return;
	}
	if (__builtin_constant_p(size)) {
		/*
		 * Two instructions a byte, where memcpy() loops at five. WRITE_ONCE() keeps GCC
		 * from calling that, and hiding `to` keeps it from working `to` out for each byte.
		 */
		OPTIMIZER_HIDE_VAR(to);
#pragma GCC unroll 128
		for (at = 0; at < size; at++)
			WRITE_ONCE(to[at], from[at]);
		return;
	}
	do
		lkvm_unpadded_write(to + at, 8, lkvm_unpadded_read(from + at, 8, false));
	while ((long)(at -= sizeof(u64)) > 0);
	lkvm_unpadded_write(to, 8, lkvm_unpadded_read(from, 8, false));
}

static __always_inline void lkvm_writer_record(struct lttng_kernel_probe_ctx *probe,
					       const void *payload, size_t size)
{
	struct lttng_kernel_event_recorder *recorder = lkvm_writer_recorder(probe->event);
	const struct lttng_kernel_channel_buffer_ops *ops = recorder->chan->ops;
	struct lttng_kernel_ring_buffer_ctx context __uninitialized;
	char *to;

	lib_ring_buffer_ctx_init(&context, recorder, size, 1, probe);
	/* LTTng counts a record that has no room as discarded. */
	if (unlikely(ops->event_reserve(&context) < 0))
		return;
	if (likely(size >= sizeof(u64) && lkvm_compat_claim_payload(&context, size, &to)))
		lkvm_writer_copy(to, payload, size);
	else
		ops->event_write(&context, payload, size, 1);
	ops->event_commit(&context);
}

static __always_inline bool lkvm_writer_passes_filter(struct lttng_kernel_probe_ctx *probe,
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
static __always_inline void lkvm_writer_emit(const struct lkvm_event_type *type, void *payload,
					     size_t size, const u64 *values,
					     void (*pack)(void *payload, const u64 *values),
					     bool interruptible)
{
	struct lttng_kernel_probe_ctx probe __uninitialized;
	struct tracepoint_func *listener;

	probe.interruptible = interruptible;
	/* LTTng frees its events after an RCU grace period. */
	lkvm_compat_probe_preempt_disable();
	lkvm_for_each_listener(listener, lkvm_proxy_listeners(&type->proxy)) {
		struct lttng_kernel_event_common *event = listener->data;
		bool is_recorder = event->type == LTTNG_KERNEL_EVENT_TYPE_RECORDER;

		if (unlikely(!READ_ONCE(event->enabled)))
			continue;
		if (likely(is_recorder)
			    ? !lkvm_writer_accepts(&lkvm_writer_recorder(event)->chan->parent)
			    : lkvm_compat_counter_channel(event) &&
				      !lkvm_writer_accepts(lkvm_compat_counter_channel(event)))
			continue;
		probe.event = event;
		if (values && !lkvm_writer_passes_filter(&probe, values))
			continue;
		if (pack)
			pack(payload, values);
		if (likely(is_recorder && (values || !READ_ONCE(event->eval_filter))))
			lkvm_writer_record(&probe, payload, size);
		else if (values)
			lkvm_writer_deliver(&probe, payload, size, values);
		else
			lkvm_writer_unpack_and_deliver(&probe, type, payload, size);
	}
	lkvm_compat_probe_preempt_enable();
}

#endif
