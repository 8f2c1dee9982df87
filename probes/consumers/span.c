// SPDX-License-Identifier: GPL-2.0-only
/*
 * A span opens at an exit, and is written at the vCPU's next entry. In between the vCPU can sleep
 * and change CPU, and we have no room in struct kvm_vcpu. So an open span lives in a hash table,
 * keyed by its vCPU's address, which is compared and never followed.
 *
 * The table has no lock. A slot's `owner` is SLOT_FREE, SLOT_FILLING or a vCPU's address. A writer
 * takes the slot by changing `owner` to SLOT_FILLING with cmpxchg(), fills it in, and publishes it
 * by storing the address with release semantics. The vCPU's entry reads the slot, and then frees it
 * with cmpxchg(). If that fails, another vCPU has evicted the span, and what was read is thrown
 * away.
 *
 * No entry follows a vCPU's last exit, and we aren't told when a vCPU is destroyed. Its slot stays
 * taken until it is the oldest in a full bucket, and is evicted.
 */
#include <linux/hash.h>
#include <linux/math64.h>
#include <linux/mm.h>
#include <linux/timekeeping.h>
#include <linux/timex.h>

#include "compat/kvm.h"
#include "fault.h"
#include "probes/arch/arch.h"
#include "probes/consumers/span.h"
#include "probes/kvm/abi.h"
#include "probes/kvm/locks.h"
#include "probes/lttng/gap.h"
#include "probes/lttng/writer_inline.h"

#define HASH_BITS_USED 14
#define BUCKET_SLOTS 16
#define NR_SLOTS ((1 << HASH_BITS_USED) + BUCKET_SLOTS)

#define SLOT_FREE 0UL
#define SLOT_FILLING 1UL

/* A cache line each, as vCPUs on different CPUs write them all the time. */
struct lkvm_span_slot {
	unsigned long owner;
	u64 start;
	u64 guest_rip;
	u64 nr_exits;
	u32 reason;
} __aligned(64);

struct span_record {
	u32 reason;
	u64 duration_ns;
	u64 guest_rip;
	u32 vcpu_id;
	s32 vm_pid;
	s32 vm_tid;
} __packed;

static struct lkvm_event_type *lkvm_span_type;
struct lkvm_span_slot __rcu *lkvm_span_slots;
static struct lkvm_gap_source *lkvm_span_gaps;

/*
 * Spans are timed with the cycle counter where it is stable: it is far cheaper than the monotonic
 * clock. These change only while spans are off.
 */
static u64 lkvm_span_counter_khz; /* 0: the monotonic clock */
static u64 lkvm_span_ns_per_tick; /* with 32 bits of fraction */

static __always_inline u64 lkvm_span_ticks(void)
{
	return likely(lkvm_span_counter_khz) ? get_cycles() : ktime_get_mono_fast_ns();
}

static __always_inline struct lkvm_span_slot *lkvm_span_bucket_of(struct lkvm_span_slot *slots,
								  const struct kvm_vcpu *vcpu)
{
	return slots + hash_ptr(vcpu, HASH_BITS_USED);
}

static __always_inline bool lkvm_span_take(struct lkvm_span_slot *slot, unsigned long from)
{
	return cmpxchg(&slot->owner, from, SLOT_FILLING) == from;
}

/*
 * Takes the first slot that is free or already this vCPU's, or else evicts the oldest. A stale span
 * of this vCPU's can then only lie after the new one, so the entry's search finds the new one
 * first.
 */
static struct lkvm_span_slot *lkvm_span_search(struct lkvm_span_slot *bucket, unsigned long self)
{
	struct lkvm_span_slot *slot, *oldest = NULL;
	unsigned long oldest_owner = 0;

	for (slot = bucket; slot < bucket + BUCKET_SLOTS; slot++) {
		unsigned long owner = READ_ONCE(slot->owner);

		if (owner == SLOT_FREE || owner == self) {
			if (lkvm_span_take(slot, owner))
				return slot;
		} else if (owner != SLOT_FILLING &&
			   (!oldest || READ_ONCE(slot->start) < READ_ONCE(oldest->start))) {
			oldest = slot;
			oldest_owner = owner;
		}
	}
	/* The oldest is nearly sure to be a dead vCPU's. We can't know, so the trace gets a gap. */
	lkvm_gap_set(lkvm_span_gaps, smp_processor_id(), -ENOSPC);
	lkvm_gap_set(lkvm_span_gaps, smp_processor_id(), 0);
	return oldest && lkvm_span_take(oldest, oldest_owner) ? oldest : NULL;
}

static __always_inline void lkvm_span_fill(struct lkvm_span_slot *slot, struct kvm_vcpu *vcpu,
					   u32 reason, u64 guest_rip, u64 now)
{
	WRITE_ONCE(slot->start, now);
	WRITE_ONCE(slot->guest_rip, guest_rip);
	WRITE_ONCE(slot->nr_exits, vcpu->stat.exits);
	WRITE_ONCE(slot->reason, reason);
	smp_store_release(&slot->owner, (unsigned long)vcpu);
}

static noinline void lkvm_span_begin_slow(struct kvm_vcpu *vcpu, u32 reason, u64 guest_rip,
					  struct lkvm_span_slot *bucket)
{
	struct lkvm_span_slot *slot = lkvm_span_search(bucket, (unsigned long)vcpu);

	if (slot)
		lkvm_span_fill(slot, vcpu, reason, guest_rip, lkvm_span_ticks());
}

/* The usual case makes no call, and so needs no stack frame. */
void lkvm_span_begin(struct kvm_vcpu *vcpu, u32 reason, u64 guest_rip)
{
	struct lkvm_span_slot *slot;

	lkvm_compat_probe_preempt_disable();
	slot = rcu_dereference_sched(lkvm_span_slots);
	if (likely(slot)) {
		slot = lkvm_span_bucket_of(slot, vcpu);
		if (likely(lkvm_span_counter_khz && lkvm_span_take(slot, SLOT_FREE)))
			lkvm_span_fill(slot, vcpu, reason, guest_rip, get_cycles());
		else
			lkvm_span_begin_slow(vcpu, reason, guest_rip, slot);
	}
	lkvm_compat_probe_preempt_enable();
}

static inline void lkvm_span_pack(void *record, const u64 *values)
{
	*(struct span_record *)record = (struct span_record){ values[0], values[1], values[2],
							      values[3], values[4], values[5] };
}

/* Frees a slot that has been read. True if it held the span of the vCPU's latest exit. */
static __always_inline bool lkvm_span_claim(struct lkvm_span_slot *slot,
					    const struct kvm_vcpu *vcpu, u64 nr_exits)
{
	/* If the slot is still ours, nobody wrote to it while we read. */
	if (cmpxchg(&slot->owner, (unsigned long)vcpu, SLOT_FREE) != (unsigned long)vcpu)
		return false;
	/*
	 * KVM counts an exit before or after its tracepoint. Any other count means that we missed
	 * hits, or that the span is a dead vCPU's whose memory this one has been given.
	 */
	return likely(vcpu->stat.exits && vcpu->stat.exits - nr_exits <= 1);
}

static __always_inline void lkvm_span_finish(struct lkvm_span_slot *slot, struct kvm_vcpu *vcpu)
{
	u64 now = lkvm_span_ticks();
	u64 start = READ_ONCE(slot->start), nr_exits = READ_ONCE(slot->nr_exits);
	/* The clock can step back by a few nanoseconds between CPUs. */
	const u64 values[] = {
		READ_ONCE(slot->reason),
		mul_u64_u64_shr(likely(now > start) ? now - start : 0, lkvm_span_ns_per_tick, 32),
		READ_ONCE(slot->guest_rip),
		(u32)vcpu->vcpu_id,
		current->tgid,
		current->pid,
	};
	struct span_record record __uninitialized;

	if (likely(lkvm_span_claim(slot, vcpu, nr_exits)))
		lkvm_writer_emit(lkvm_span_type, &record, sizeof(record), values, lkvm_span_pack,
				 !irqs_disabled());
}

static __always_inline bool lkvm_span_find_open(const struct kvm_vcpu *vcpu,
						struct lkvm_span_slot **found)
{
	struct lkvm_span_slot *slot = rcu_dereference_sched(lkvm_span_slots);
	unsigned int left = BUCKET_SLOTS;

	if (unlikely(!slot))
		return false;
	slot = lkvm_span_bucket_of(slot, vcpu);
	for (; unlikely(smp_load_acquire(&slot->owner) != (unsigned long)vcpu); slot++)
		if (!--left)
			return false;
	*found = slot;
	return true;
}

void lkvm_span_end(struct kvm_vcpu *vcpu)
{
	struct lkvm_span_slot *slot;

	lkvm_compat_probe_preempt_disable();
	if (likely(lkvm_span_find_open(vcpu, &slot)))
		lkvm_span_finish(slot, vcpu);
	lkvm_compat_probe_preempt_enable();
}

/* Drops the open span, as its entry was missed. False if there is none. */
static bool lkvm_span_abandon(const struct kvm_vcpu *vcpu)
{
	struct lkvm_span_slot *slot;

	lockdep_assert_preemption_disabled();
	return lkvm_span_find_open(vcpu, &slot) &&
	       lkvm_span_claim(slot, vcpu, READ_ONCE(slot->nr_exits));
}

/* A missed exit loses the span that it would have opened, and a missed entry the open one. */
static void lkvm_span_count_missed(const struct lkvm_event *event, struct kvm_vcpu *vcpu)
{
	if (vcpu && lkvm_span_is_on() && (event->role == LKVM_ROLE_EXIT || lkvm_span_abandon(vcpu)))
		lkvm_writer_discard(lkvm_span_type);
}

static bool lkvm_span_is_enabled(void)
{
	return lkvm_proxy_is_enabled(&lkvm_span_type->proxy);
}

static bool lkvm_span_needs(const struct lkvm_event *event)
{
	return event->role != LKVM_ROLE_OTHER && lkvm_span_is_enabled() && !lkvm_abi_error();
}

static void lkvm_span_drop_slots(void)
{
	struct lkvm_span_slot *slots =
		rcu_replace_pointer(lkvm_span_slots, NULL, lockdep_is_held(&lkvm_arming_mutex));

	if (!slots)
		return;
	synchronize_rcu();
	kvfree(slots);
}

/* Makes the table. If the cycle counter has changed, open spans are dropped with the old table. */
static void lkvm_span_start(void)
{
	struct lkvm_span_slot *slots;
	u64 khz;

	if (lkvm_abi_error()) {
		lkvm_gap_set(lkvm_span_gaps, SCHEMA_GAP_ALL_CPUS, lkvm_abi_error());
		return;
	}
	lkvm_arch_clocks.read_counter(&khz);
	if (lkvm_span_is_on()) {
		if (khz == lkvm_span_counter_khz)
			return;
		lkvm_gap_set(lkvm_span_gaps, SCHEMA_GAP_ALL_CPUS, -ETIME);
		lkvm_span_drop_slots();
	}
	lkvm_span_counter_khz = khz;
	lkvm_span_ns_per_tick = khz ? DIV_ROUND_CLOSEST(NSEC_PER_MSEC << 32, khz) : 1ULL << 32;
	slots = lkvm_fallible(NULL, kvcalloc(NR_SLOTS, sizeof(*slots), GFP_KERNEL));
	rcu_assign_pointer(lkvm_span_slots, slots);
	lkvm_gap_set(lkvm_span_gaps, SCHEMA_GAP_ALL_CPUS, slots ? 0 : -ENOMEM);
}

static void lkvm_span_stop(void)
{
	lkvm_gap_set(lkvm_span_gaps, SCHEMA_GAP_ALL_CPUS, 0);
	lkvm_span_drop_slots();
}

static int lkvm_span_init(struct lkvm_event_type **type)
{
	static const struct lkvm_field_spec fields[] = {
		LKVM_REASON_FIELD,
		LKVM_INTEGER_FIELD("duration_ns", u64),
		LKVM_INTEGER_FIELD("guest_rip", u64),
		LKVM_INTEGER_FIELD(SCHEMA_FIELD_VCPU_ID, u32),
		LKVM_INTEGER_FIELD(SCHEMA_FIELD_VM_PID, s32),
		LKVM_INTEGER_FIELD(SCHEMA_FIELD_VM_TID, s32),
	};

	lkvm_span_type = lkvm_event_type_create(SCHEMA_EVENT_SPAN, fields, ARRAY_SIZE(fields));
	if (IS_ERR(lkvm_span_type))
		return PTR_ERR(lkvm_span_type);
	*type = lkvm_span_type;
	lkvm_span_gaps = lkvm_gap_source_create(lkvm_span_type, NULL);
	if (lkvm_span_gaps)
		return 0;
	lkvm_event_type_destroy(lkvm_span_type);
	return -ENOMEM;
}

static void lkvm_span_exit(void)
{
	lkvm_gap_source_destroy(lkvm_span_gaps);
	lkvm_event_type_destroy(lkvm_span_type);
}

const struct lkvm_consumer lkvm_span_consumer = {
	.needs = lkvm_span_needs,
	.count_missed = lkvm_span_count_missed,
	.init = lkvm_span_init,
	.exit = lkvm_span_exit,
	.is_enabled = lkvm_span_is_enabled,
	.start = lkvm_span_start,
	.stop = lkvm_span_stop,
};
