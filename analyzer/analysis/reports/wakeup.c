// SPDX-License-Identifier: GPL-2.0-only
/* The ends of halts, by what woke the vCPU: how many, and how long until it ran. */
#include "analysis/latencies.h"

/* A tally's id is its enum waker, and above that an interrupt's number and source. */
#define NUMBER_SHIFT 8
#define SOURCE_SHIFT 40

static const struct need needs[] = {
	NEEDS_OF_EXITS,
	NEEDS_OF_INTERRUPTS(NEED_OPTIONAL),
	{ .event = "kvm_x86_pio", .level = NEED_OPTIONAL },
	{},
};

static const char *const waker_names[NR_WAKERS] = {
	[WAKER_UNKNOWN] = "unknown",
	[WAKER_TIMER] = "timer",
	[WAKER_IPI] = "IPI",
	[WAKER_DISK] = "disk",
	[WAKER_NETWORK] = "network",
	[WAKER_SIGNAL] = "signal",
	[WAKER_PENDING] = "already pending",
	[WAKER_VHOST] = "vhost",
	[WAKER_IO_THREAD] = "I/O thread",
	[WAKER_VMM] = "VMM",
	[WAKER_HOST] = "host",
	[WAKER_TIMER_OR_HOST] = "timer or host",
	[WAKER_TIMER_OR_VM] = "timer or VM thread",
};

static void count_wakeup(void *report, const struct wakeup *wakeup)
{
	/* A line is the same device on every vCPU, whichever vector it has there. */
	uint64_t number = wakeup->source >= SOURCE_GSI ? 0 : wakeup->number;

	latencies_count(report,
			wakeup->waker | number << NUMBER_SHIFT |
				(uint64_t)wakeup->source << SOURCE_SHIFT,
			&wakeup->latency);
}

static void start(struct report *report)
{
	latencies_start(report,
			&(struct interrupt_observer){ .data = report, .wakeup = count_wakeup });
}

static bool check(const struct analysis *analysis, GError **err)
{
	const struct model *model = analysis->model;

	if (!model_require_exits(model, err))
		return false;
	if (!model_has_event(model, "kvm_entry"))
		warning("spans don't show what woke a vCPU, and those of schema 1 don't show when. Record with 'lttng-kvm record --irq', without --light");
	else if (!model_has_event(model, "sched_switch") ||
		 !(model_has_event(model, "sched_wakeup") ||
		   model_has_event(model, "sched_waking")))
		warning("most wake-ups can't be timed: sched_switch and sched_wakeup were not recorded");
	return latencies_check((const struct report *)analysis, err);
}

static char *name_of_interrupt(uint32_t number, unsigned int source)
{
	g_autofree char *name = irq_name(number), *source_name = irq_source_name(source);

	if (source >= SOURCE_MSI)
		return g_strdup_printf("device, %s", source >= SOURCE_GSI ? source_name : name);
	return source ? g_steal_pointer(&source_name) : g_steal_pointer(&name);
}

static void name_row(struct report *report, const struct tally_key *key, struct row_names *names)
{
	enum waker waker = (uint8_t)key->id;

	names->name = waker == WAKER_INTERRUPT
			      ? name_of_interrupt(key->id >> NUMBER_SHIFT, key->id >> SOURCE_SHIFT)
			      : g_strdup(waker_names[waker]);
	names->has_no_id = true;
}

const struct report_kind wakeup_report = {
	.type = REPORT_TYPE("wakeup", needs, check),
	.title = "KVM vCPUs' wake-ups",
	.counted = "wake-ups",
	.start = start,
	.name_row = name_row,
	.describe = latencies_describe,
};
