// SPDX-License-Identifier: GPL-2.0-only
#include <linux/perf_event.h>

#include "fault.h"
#include "probes/mirror.h"
#include "probes/arch.h"
#include "probes/hit.h"
#include "probes/witness.h"

struct counter {
	struct perf_event *perf;
	unsigned int life; /* of its CPU, when it was made */
};

/* How often each CPU has come online. */
static DEFINE_PER_CPU(unsigned int, lives);
/* Makes a new life and its gaps one step, so that no gap is opened after its counter is renewed. */
static DEFINE_SPINLOCK(life_lock);

static __always_inline void mirror(struct perf_event *perf, struct perf_sample_data *data,
				   enum event_role role)
{
	char payload[LAYOUT_MAX_SIZE + HIT_TAIL_SIZE + LAYOUT_SLACK] __uninitialized;
	const struct kvm_event *event = perf->overflow_handler_context;
	void *record = data->raw->frag.data;
	struct hit hit = {
		.payload = payload,
		.role = role,
		.is_mirrored = true,
		.trace_flags = ((struct trace_entry *)record)->flags,
	};

	witness_mark(role);
	if (role == ROLE_OTHER && unlikely(event->layout.nr_unset))
		layout_clear_unset(&event->layout, record);
	hit.end = layout_pack(&event->layout, record, data->raw->frag.size, payload);
	if (role != ROLE_OTHER) {
		hit.vcpu = hit_vcpu();
		hit.adds_vcpu_id = event->adds_vcpu_id;
	}
	if (role == ROLE_EXIT) {
		hit.reason = host_arch.reason(layout_read(event->reason_from[0], record),
					      layout_read(event->reason_from[1], record));
		hit.guest_rip = layout_read(event->guest_rip, record);
	}
	hit_finish(event, hit);
}

static void on_entry(struct perf_event *perf, struct perf_sample_data *data, struct pt_regs *regs)
{
	mirror(perf, data, ROLE_ENTRY);
}

static void on_exit(struct perf_event *perf, struct perf_sample_data *data, struct pt_regs *regs)
{
	mirror(perf, data, ROLE_EXIT);
}

static void on_other(struct perf_event *perf, struct perf_sample_data *data, struct pt_regs *regs)
{
	mirror(perf, data, ROLE_OTHER);
}

static struct perf_event *create_counter(struct kvm_event *event, unsigned int cpu)
{
	static const perf_overflow_handler_t handlers[] = {
		[ROLE_ENTRY] = on_entry,
		[ROLE_EXIT] = on_exit,
		[ROLE_OTHER] = on_other,
	};
	struct perf_event_attr attr = {
		.type = PERF_TYPE_TRACEPOINT,
		.size = sizeof(attr),
		.config = event->file->event_call->event.type,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_RAW,
		/* Or perf takes it off and on again at each switch to a vCPU that uses the PMU. */
		.pinned = 1,
	};

	return fallible(ERR_PTR(-ENOMEM), perf_event_create_kernel_counter(
						  &attr, cpu, NULL, handlers[event->role], event));
}

static bool arm_cpu(struct kvm_event *event, unsigned int cpu)
{
	struct counter *counter = &event->counters[cpu];
	struct perf_event *old = counter->perf, *new;
	unsigned int life;

	spin_lock(&life_lock);
	life = per_cpu(lives, cpu);
	spin_unlock(&life_lock);
	if (old && counter->life == life)
		return true;

	/* The old one goes last, as dropping a tracepoint's last counter is slow. */
	if (old) {
		witness_start(event);
		perf_event_disable(old);
	}
	new = create_counter(event, cpu);
	if (old)
		perf_event_release_kernel(old);
	counter->perf = IS_ERR(new) ? NULL : new;
	counter->life = life;

	spin_lock(&life_lock);
	if (life == per_cpu(lives, cpu))
		gap_set(event->gaps, cpu, PTR_ERR_OR_ZERO(new));
	spin_unlock(&life_lock);
	return counter->perf;
}

static void set_mirrored(struct kvm_event *event, bool value)
{
	spin_lock(&life_lock);
	event->is_mirrored = value;
	spin_unlock(&life_lock);
}

bool mirror_arm(struct kvm_event *event)
{
	bool whole = true, may_come = false;
	unsigned int cpu;

	if (!event->counters) {
		event->counters =
			fallible(NULL, kcalloc(nr_cpu_ids, sizeof(*event->counters), GFP_KERNEL));
		if (!event->counters)
			return false;
		set_mirrored(event, true);
	}
	/*
	 * Making a counter takes the hotplug lock under other mutexes, so we can't hold it here. A
	 * CPU that comes meanwhile has us called again. One that is offline misses no hit.
	 */
	for_each_possible_cpu(cpu) {
		if (cpu_online(cpu)) {
			whole &= arm_cpu(event, cpu);
			continue;
		}
		may_come |= cpu_present(cpu);
		spin_lock(&life_lock);
		if (!cpu_online(cpu))
			gap_set(event->gaps, cpu, 0);
		spin_unlock(&life_lock);
	}
	/* A CPU runs tasks before we can give it counters, so the witness must be there first. */
	if (may_come || !whole)
		whole &= witness_start(event);
	return whole;
}

void mirror_disarm(struct kvm_event *event)
{
	unsigned int cpu;

	if (!event->counters)
		return;
	set_mirrored(event, false);
	witness_stop(event);
	for_each_possible_cpu(cpu) {
		if (event->counters[cpu].perf)
			perf_event_release_kernel(event->counters[cpu].perf);
		gap_set(event->gaps, cpu, 0);
	}
	kfree(event->counters);
	event->counters = NULL;
}

void mirror_cpu_came_online(unsigned int cpu)
{
	struct kvm_event *event;

	spin_lock(&life_lock);
	per_cpu(lives, cpu)++;
	if (catalog_is_built()) {
		for_each_kvm_event(event)
			if (event->is_mirrored)
				gap_set(event->gaps, cpu, -ENODEV);
	}
	spin_unlock(&life_lock);
}

int mirror_check_bpf(struct kvm_event *event)
{
	if (!rcu_access_pointer(event->file->event_call->prog_array))
		return 0;
	witness_start(event);
	return -EBUSY;
}
