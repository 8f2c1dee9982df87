// SPDX-License-Identifier: GPL-2.0-only
/*
 * A vCPU can sleep and change CPU inside a span, and we have no room in struct kvm_vcpu. So an open
 * span lives in a hash table, keyed by its vCPU's address, which is compared and never followed.
 * A vCPU's last exit is never ended: its slot stays until it is the oldest in a full bucket.
 */
#include <linux/hash.h>
#include <linux/math64.h>
#include <linux/mm.h>
#include <linux/timekeeping.h>
#include <linux/timex.h>

#include "compat/kvm.h"
#include "fault.h"
#include "probes/abi.h"
#include "probes/arch.h"
#include "probes/gap.h"
#include "probes/span.h"
#include "probes/writer_inline.h"

#define HASH_BITS_USED 14
#define BUCKET_SLOTS 16
#define NR_SLOTS ((1 << HASH_BITS_USED) + BUCKET_SLOTS)

#define SLOT_FREE 0UL
#define SLOT_FILLING 1UL

/* A cache line each, as vCPUs on different CPUs write them all the time. */
struct span_slot {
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

struct event_type *span_type;
struct span_slot __rcu *span_slots;
static struct gaps *gaps;

/*
 * Spans are timed with the cycle counter where it is stable: it is far cheaper than the monotonic
 * clock. These change only while spans are off.
 */
static u64 counter_khz; /* 0: the monotonic clock */
static u64 ns_per_tick; /* with 32 bits of fraction */

static __always_inline u64 ticks(void)
{
	return likely(counter_khz) ? get_cycles() : ktime_get_mono_fast_ns();
}

static __always_inline struct span_slot *bucket_of(struct span_slot *slots,
						   const struct kvm_vcpu *vcpu)
{
	return slots + hash_ptr(vcpu, HASH_BITS_USED);
}

static __always_inline bool take(struct span_slot *slot, unsigned long from)
{
	return cmpxchg(&slot->owner, from, SLOT_FILLING) == from;
}

/* Takes the first slot that is free or ours, so an older span of ours can only lie behind it. */
static struct span_slot *search(struct span_slot *bucket, unsigned long self)
{
	struct span_slot *slot, *oldest = NULL;
	unsigned long oldest_owner = 0;

	for (slot = bucket; slot < bucket + BUCKET_SLOTS; slot++) {
		unsigned long owner = READ_ONCE(slot->owner);

		if (owner == SLOT_FREE || owner == self) {
			if (take(slot, owner))
				return slot;
		} else if (owner != SLOT_FILLING &&
			   (!oldest || READ_ONCE(slot->start) < READ_ONCE(oldest->start))) {
			oldest = slot;
			oldest_owner = owner;
		}
	}
	/* The oldest is nearly sure to be a dead vCPU's, but we can't know. */
	gap_set(gaps, smp_processor_id(), -ENOSPC);
	gap_set(gaps, smp_processor_id(), 0);
	return oldest && take(oldest, oldest_owner) ? oldest : NULL;
}

static __always_inline void fill(struct span_slot *slot, struct kvm_vcpu *vcpu, u32 reason,
				 u64 guest_rip, u64 now)
{
	WRITE_ONCE(slot->start, now);
	WRITE_ONCE(slot->guest_rip, guest_rip);
	WRITE_ONCE(slot->nr_exits, vcpu->stat.exits);
	WRITE_ONCE(slot->reason, reason);
	smp_store_release(&slot->owner, (unsigned long)vcpu);
}

static noinline void begin_slowly(struct kvm_vcpu *vcpu, u32 reason, u64 guest_rip,
				  struct span_slot *bucket)
{
	struct span_slot *slot = search(bucket, (unsigned long)vcpu);

	if (slot)
		fill(slot, vcpu, reason, guest_rip, ticks());
}

/* The usual case makes no call, and so needs no stack frame. */
void span_begin(struct kvm_vcpu *vcpu, u32 reason, u64 guest_rip)
{
	struct span_slot *slot;

	compat_probe_preempt_disable();
	slot = rcu_dereference_sched(span_slots);
	if (likely(slot)) {
		slot = bucket_of(slot, vcpu);
		if (likely(counter_khz && take(slot, SLOT_FREE)))
			fill(slot, vcpu, reason, guest_rip, get_cycles());
		else
			begin_slowly(vcpu, reason, guest_rip, slot);
	}
	compat_probe_preempt_enable();
}

static inline void pack(void *record, const u64 *values)
{
	*(struct span_record *)record = (struct span_record){ values[0], values[1], values[2],
							      values[3], values[4], values[5] };
}

/* Frees a slot that has been read. True if it held the span of the vCPU's latest exit. */
static __always_inline bool claim(struct span_slot *slot, const struct kvm_vcpu *vcpu, u64 nr_exits)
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

static __always_inline void finish(struct span_slot *slot, struct kvm_vcpu *vcpu)
{
	u64 now = ticks();
	u64 start = READ_ONCE(slot->start), nr_exits = READ_ONCE(slot->nr_exits);
	/* The clock can step back by a few nanoseconds between CPUs. */
	const u64 values[] = {
		READ_ONCE(slot->reason),
		mul_u64_u64_shr(likely(now > start) ? now - start : 0, ns_per_tick, 32),
		READ_ONCE(slot->guest_rip),
		(u32)vcpu->vcpu_id,
		current->tgid,
		current->pid,
	};
	struct span_record record __uninitialized;

	if (likely(claim(slot, vcpu, nr_exits)))
		writer_emit(span_type, &record, sizeof(record), values, pack, !irqs_disabled());
}

static __always_inline bool find_open(const struct kvm_vcpu *vcpu, struct span_slot **found)
{
	struct span_slot *slot = rcu_dereference_sched(span_slots);
	unsigned int left = BUCKET_SLOTS;

	if (unlikely(!slot))
		return false;
	slot = bucket_of(slot, vcpu);
	for (; unlikely(smp_load_acquire(&slot->owner) != (unsigned long)vcpu); slot++)
		if (!--left)
			return false;
	*found = slot;
	return true;
}

void span_end(struct kvm_vcpu *vcpu)
{
	struct span_slot *slot;

	compat_probe_preempt_disable();
	if (likely(find_open(vcpu, &slot)))
		finish(slot, vcpu);
	compat_probe_preempt_enable();
}

bool span_abandon(const struct kvm_vcpu *vcpu)
{
	struct span_slot *slot;

	return find_open(vcpu, &slot) && claim(slot, vcpu, READ_ONCE(slot->nr_exits));
}

static void drop_slots(void)
{
	struct span_slot *slots = rcu_replace_pointer(span_slots, NULL, true);

	if (!slots)
		return;
	synchronize_rcu();
	kvfree(slots);
}

void span_start(void)
{
	struct span_slot *slots;
	u64 khz;

	if (abi_error()) {
		gap_set(gaps, SCHEMA_GAP_ALL_CPUS, abi_error());
		return;
	}
	host_arch.read_counter(&khz);
	if (span_is_on()) {
		if (khz == counter_khz)
			return;
		gap_set(gaps, SCHEMA_GAP_ALL_CPUS, -ETIME);
		drop_slots();
	}
	counter_khz = khz;
	ns_per_tick = khz ? DIV_ROUND_CLOSEST(NSEC_PER_MSEC << 32, khz) : 1ULL << 32;
	slots = fallible(NULL, kvcalloc(NR_SLOTS, sizeof(*slots), GFP_KERNEL));
	rcu_assign_pointer(span_slots, slots);
	gap_set(gaps, SCHEMA_GAP_ALL_CPUS, slots ? 0 : -ENOMEM);
}

void span_stop(void)
{
	gap_set(gaps, SCHEMA_GAP_ALL_CPUS, 0);
	drop_slots();
}

int span_init(void)
{
	static const struct field_spec fields[] = {
		REASON_FIELD,
		INTEGER_FIELD("duration_ns", u64),
		INTEGER_FIELD("guest_rip", u64),
		INTEGER_FIELD(SCHEMA_FIELD_VCPU_ID, u32),
		INTEGER_FIELD(SCHEMA_FIELD_VM_PID, s32),
		INTEGER_FIELD(SCHEMA_FIELD_VM_TID, s32),
	};

	span_type = event_type_create(SCHEMA_EVENT_SPAN, fields, ARRAY_SIZE(fields));
	if (IS_ERR(span_type))
		return PTR_ERR(span_type);
	gaps = gaps_create(span_type, NULL);
	if (gaps)
		return 0;
	event_type_destroy(span_type);
	return -ENOMEM;
}

void span_exit(void)
{
	gaps_destroy(gaps);
	event_type_destroy(span_type);
}
