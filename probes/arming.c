// SPDX-License-Identifier: GPL-2.0-only
/*
 * We learn of a listener under tracepoints_mutex, and of a new CPU under the hotplug lock. Arming
 * takes both, so it runs in a worker, and the system call that caused it waits on its way out. The
 * worker also has the CAP_PERFMON that the caller may lack. Disarming is slow, and nobody waits.
 */
#include <linux/cpuhotplug.h>
#include <linux/mutex.h>

#include "fault.h"
#include "probes/abi.h"
#include "probes/arming.h"
#include "probes/catalog.h"
#include "probes/defer.h"
#include "probes/direct.h"
#include "probes/mirror.h"
#include "probes/span.h"
#include "probes/witness.h"

#define WATCH_PERIOD (HZ / 10)

static void arm_wanted(struct work_struct *work);
static void disarm_unwanted(struct work_struct *work);
static void watch(struct work_struct *work);

static struct workqueue_struct *queue;
static DECLARE_WORK(arm_work, arm_wanted);
static DECLARE_WORK(disarm_work, disarm_unwanted);
static DECLARE_DELAYED_WORK(watch_work, watch);
static int prepare_state, online_state;

/* Guards the arming of every event, and the two flags. Never taken under another lock of ours. */
static DEFINE_MUTEX(mutex);
static bool kvm_is_live;
static bool must_retry;

/* A caller went on without waiting, so hits may have been missed. */
static atomic_t is_late;

static bool is_wanted(const struct kvm_event *event)
{
	return outlet_is_wanted(&event->type->outlet) ||
	       (event->role != ROLE_OTHER && outlet_is_wanted(&span_type->outlet) && !abi_error());
}

/* False if it should be tried again. */
static bool arm(struct kvm_event *event)
{
	int error = kvm_event_hold(event);
	bool whole = false;

	if (!error && event->role != ROLE_OTHER && direct_is_chosen()) {
		error = direct_arm(event);
		whole = !error;
	} else if (!error) {
		whole = mirror_arm(event);
		error = event->counters ? mirror_check_bpf(event) : -ENOMEM;
	}
	gap_set(event->gaps, SCHEMA_GAP_ALL_CPUS, error);
	return whole;
}

static void disarm(struct kvm_event *event)
{
	direct_disarm(event);
	mirror_disarm(event);
	kvm_event_release(event);
}

static void arm_wanted(struct work_struct *work)
{
	bool late = atomic_xchg(&is_late, 0), any = false;
	struct kvm_event *event;

	mutex_lock(&mutex);
	if (!kvm_is_live)
		goto unlock;
	must_retry = false;
	if (outlet_is_wanted(&span_type->outlet)) {
		span_start();
		any = true;
	}
	for_each_kvm_event(event) {
		if (!is_wanted(event))
			continue;
		if (late)
			gap_set(event->gaps, SCHEMA_GAP_ALL_CPUS, -EAGAIN);
		must_retry |= !arm(event);
		any = true;
	}
	if (any)
		queue_delayed_work(queue, &watch_work, WATCH_PERIOD);
unlock:
	mutex_unlock(&mutex);
}

/* One event a turn, so that arming never waits long behind it. */
static void disarm_unwanted(struct work_struct *work)
{
	struct kvm_event *event;

	mutex_lock(&mutex);
	if (!kvm_is_live)
		goto unlock;
	if (!outlet_is_wanted(&span_type->outlet))
		span_stop();
	for_each_kvm_event(event) {
		if (is_wanted(event))
			continue;
		gap_set(event->gaps, SCHEMA_GAP_ALL_CPUS, 0);
		if (event->file) {
			disarm(event);
			queue_work(queue, &disarm_work);
			break;
		}
	}
unlock:
	mutex_unlock(&mutex);
}

/* Looks for what the kernel tells nobody: a new BPF program, an unstable clock. Also retries. */
static void watch(struct work_struct *work)
{
	struct kvm_event *event;
	bool any = false;

	mutex_lock(&mutex);
	if (!kvm_is_live)
		goto unlock;
	for_each_kvm_event(event) {
		if (!event->counters || !is_wanted(event))
			continue;
		gap_set(event->gaps, SCHEMA_GAP_ALL_CPUS, mirror_check_bpf(event));
		any = true;
	}
	if (outlet_is_wanted(&span_type->outlet)) {
		span_start();
		any = true;
	}
	gap_tell_newcomers();
	if (must_retry)
		queue_work(queue, &arm_work);
	else if (any)
		queue_delayed_work(queue, &watch_work, WATCH_PERIOD);
unlock:
	mutex_unlock(&mutex);
}

static void outlet_changed(bool gained)
{
	if (gained && !defer_flush(&arm_work))
		atomic_set(&is_late, 1);
	queue_work(queue, gained ? &arm_work : &disarm_work);
}

/* Runs in the task that brings the CPU up, unlike cpu_came_online(). Gaps cover not waiting. */
static int cpu_is_coming(unsigned int cpu)
{
	witness_cpu_is_coming(cpu);
	if (READ_ONCE(kvm_is_live))
		defer_flush(&arm_work);
	return 0;
}

/* Asks for witnesses. This may run in a kernel thread, so whoever took the CPU down can't wait. */
static int cpu_went_offline(unsigned int cpu)
{
	queue_work(queue, &arm_work);
	return 0;
}

static int cpu_came_online(unsigned int cpu)
{
	mirror_cpu_came_online(cpu);
	queue_work(queue, &arm_work);
	return 0;
}

void arming_kvm_came(void)
{
	mutex_lock(&mutex);
	if (!kvm_is_live) {
		abi_kvm_came();
		direct_choose();
	}
	WRITE_ONCE(kvm_is_live, true);
	mutex_unlock(&mutex);
	queue_work(queue, &arm_work);
	flush_work(&arm_work);
}

/* An armed event pins KVM, so none is armed here unless the unload was forced, or is ours. */
void arming_kvm_went(void)
{
	struct kvm_event *event;

	mutex_lock(&mutex);
	if (kvm_is_live) {
		for_each_kvm_event(event) {
			disarm(event);
			gap_set(event->gaps, SCHEMA_GAP_ALL_CPUS, 0);
		}
		span_stop();
	}
	abi_kvm_went();
	WRITE_ONCE(kvm_is_live, false);
	mutex_unlock(&mutex);
}

int arming_init(void)
{
	int result;

	queue = fallible(NULL, alloc_ordered_workqueue("lttng_kvm", 0));
	if (!queue)
		return -ENOMEM;
	result = fallible(-ENOMEM,
			  cpuhp_setup_state_nocalls(CPUHP_BP_PREPARE_DYN, "lttng/kvm:prepare",
						    cpu_is_coming, cpu_went_offline));
	if (result < 0)
		goto destroy_queue;
	prepare_state = result;
	result =
		fallible(-ENOMEM, cpuhp_setup_state_nocalls(CPUHP_AP_ONLINE_DYN, "lttng/kvm:online",
							    cpu_came_online, NULL));
	if (result < 0)
		goto remove_prepare;
	online_state = result;
	outlet_watch(outlet_changed);
	return 0;

remove_prepare:
	cpuhp_remove_state_nocalls(prepare_state);
destroy_queue:
	destroy_workqueue(queue);
	return result;
}

void arming_exit(void)
{
	outlet_watch(NULL);
	cpuhp_remove_state_nocalls(online_state);
	cpuhp_remove_state_nocalls(prepare_state);
	/* After this no work queues another. */
	arming_kvm_went();
	cancel_delayed_work_sync(&watch_work);
	destroy_workqueue(queue);
	tracepoint_synchronize_unregister();
}
