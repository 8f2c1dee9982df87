// SPDX-License-Identifier: GPL-2.0-only
/*
 * A span opens at an exit, and is written at the vCPU's next entry. Until then it lives in a slot
 * of the table in span_table.h.
 */
#include <linux/mm.h>

#include "compat/kvm.h"
#include "fault.h"
#include "probes/arch/access.h"
#include "probes/arch/arch.h"
#include "probes/consumers/span.h"
#include "probes/consumers/span_clock.h"
#include "probes/consumers/span_table.h"
#include "probes/kernel/run_delay.h"
#include "probes/kvm/abi.h"
#include "probes/kvm/identity.h"
#include "probes/kvm/locks.h"
#include "probes/lttng/armed.h"
#include "probes/lttng/gap.h"
#include "probes/lttng/writer_inline.h"

#define NEVER U64_MAX

struct span_record {
	u32 reason;
	u64 duration_ns;
	u64 guest_rip;
	u32 vcpu_id;
	s32 vm_pid;
	s32 vm_tid;
	u32 vm_id;
	u32 exit_count;
	u16 exit_flags;
	u32 runnable_us;
	u64 access;
} __packed;

static struct lkvm_event_type *lkvm_span_type;
struct lkvm_span_slot __rcu *lkvm_span_slots;
/* The same table while the cycle counter is in use, as the fast paths assume, and else NULL. */
static struct lkvm_span_slot __rcu *lkvm_span_fast_slots;
static struct lkvm_gap_source *lkvm_span_gaps;

/*
 * The ticks from which entry and exit have both been armed, and from which no hit of theirs can
 * have been missed without our knowing. Written under lkvm_arming_mutex.
 */
static u64 lkvm_span_armed_since = NEVER;
static u64 lkvm_span_exact_since = NEVER;

/*
 * Filters and triggers take a span's fields widened, and a record takes them packed. Each form can
 * be made from the other, so this only says which to make first, and may be a poll behind.
 */
static bool lkvm_span_widens __read_mostly;

/* Whether the slot was filled by this thread, which has not waited for a CPU since. */
static __always_inline bool lkvm_span_ran_through(const struct lkvm_span_slot *slot)
{
	return READ_ONCE(slot->tid) == current->pid &&
	       READ_ONCE(slot->run_delay) == lkvm_run_delay(current);
}

static u32 lkvm_span_runnable_us(const struct lkvm_span_slot *slot)
{
	u64 ns = lkvm_run_delay(current) - READ_ONCE(slot->run_delay);

	if (!IS_ENABLED(CONFIG_SCHED_INFO) || READ_ONCE(slot->tid) != current->pid)
		return SCHEMA_RUNNABLE_UNKNOWN;
	return min_t(u64, ns / NSEC_PER_USEC, SCHEMA_RUNNABLE_UNKNOWN - 1);
}

static void lkvm_span_fill_closed(struct lkvm_span_slot *slot, const struct kvm_vcpu *vcpu)
{
	WRITE_ONCE(slot->nr_exits, lkvm_identity_exits(vcpu));
	WRITE_ONCE(slot->run_delay, lkvm_run_delay(current));
	WRITE_ONCE(slot->tid, current->pid);
	smp_store_release(&slot->owner, lkvm_span_owner(vcpu, STATE_CLOSED));
}

static bool lkvm_span_close(struct lkvm_span_slot *slot, const struct kvm_vcpu *vcpu,
			    unsigned long state)
{
	if (unlikely(!lkvm_span_change(slot, lkvm_span_owner(vcpu, state), SLOT_FILLING)))
		return false;
	lkvm_span_fill_closed(slot, vcpu);
	return true;
}

/* NULL if the vCPU has no slot, or spans are off. */
static struct lkvm_span_slot *lkvm_span_look_up(const struct kvm_vcpu *vcpu, unsigned long *state)
{
	struct lkvm_span_slot *slots = rcu_dereference_sched(lkvm_span_slots);

	return slots ? lkvm_span_find(lkvm_span_bucket_of(slots, vcpu), vcpu, state) : NULL;
}

/* Whether the slot is of this vCPU and not a dead one, and was filled after `since`. */
static bool lkvm_span_is_from(const struct lkvm_span_slot *slot, const struct kvm_vcpu *vcpu,
			      u64 since)
{
	return lkvm_identity_exits(vcpu) >= READ_ONCE(slot->nr_exits) &&
	       READ_ONCE(slot->start) >= since;
}

/* Counts a span as discarded, unless it dates from before the trace was promised every span. */
static void lkvm_span_lose(const struct lkvm_span_slot *slot, const struct kvm_vcpu *vcpu)
{
	if (lkvm_span_is_from(slot, vcpu, READ_ONCE(lkvm_span_armed_since)))
		lkvm_writer_discard(lkvm_span_type);
}

/* The exit happened at `start`. The caller sets `run_delay` and `tid`. */
static __always_inline void lkvm_span_fill(struct lkvm_span_slot *slot, struct kvm_vcpu *vcpu,
					   u32 reason, u64 guest_rip, u16 flags, u64 first,
					   u64 second, u64 start)
{
	WRITE_ONCE(slot->start, start);
	WRITE_ONCE(slot->guest_rip, guest_rip);
	WRITE_ONCE(slot->reason, reason);
	WRITE_ONCE(slot->nr_exits, lkvm_identity_exits_at_exit(vcpu));
	lkvm_arch_access_begin(&slot->access, vcpu, reason, flags, first, second);
	slot->access.vmm_exits = lkvm_arch_vmm_exits(vcpu);
	smp_store_release(&slot->owner, lkvm_span_owner(vcpu, STATE_OPEN));
}

/*
 * Some kernels trace SVM's exit only after they have enabled preemption, so with full preemption
 * the thread can wait for a CPU first. It can't while it is in the guest. So whatever it has waited
 * since the entry that closed this slot belongs to this exit.
 */
static u64 lkvm_span_waited_ns(const struct lkvm_span_slot *slot, const struct kvm_vcpu *vcpu)
{
	if (slot->tid != current->pid || slot->nr_exits + 1 != lkvm_identity_exits_at_exit(vcpu))
		return 0;
	return max_t(s64, lkvm_run_delay(current) - slot->run_delay, 0);
}

static noinline void lkvm_span_begin_slow(struct kvm_vcpu *vcpu, u32 reason, u64 guest_rip,
					  u16 flags, u64 first, u64 second)
{
	struct lkvm_span_slot *bucket = rcu_dereference_sched(lkvm_span_slots), *slot;
	unsigned long state;
	u64 waited_ns = 0;

	if (!bucket)
		return;
	bucket = lkvm_span_bucket_of(bucket, vcpu);
	slot = lkvm_span_find(bucket, vcpu, &state);
	if (!slot || !lkvm_span_change(slot, lkvm_span_owner(vcpu, state), SLOT_FILLING))
		slot = lkvm_span_allocate(bucket, lkvm_span_gaps);
	else if (state == STATE_OPEN)
		lkvm_span_lose(slot, vcpu);
	else if (state == STATE_CLOSED)
		waited_ns = lkvm_span_waited_ns(slot, vcpu);
	if (!slot)
		return;
	WRITE_ONCE(slot->run_delay, lkvm_run_delay(current) - waited_ns);
	WRITE_ONCE(slot->tid, current->pid);
	lkvm_span_fill(slot, vcpu, reason, guest_rip, flags, first, second,
		       lkvm_span_ticks_ago(waited_ns));
}

/* The first slot of the vCPU's bucket, which is nearly always its own. */
static __always_inline bool lkvm_span_first_slot(const struct kvm_vcpu *vcpu,
						 struct lkvm_span_slot **slot)
{
	struct lkvm_span_slot *slots = rcu_dereference_sched(lkvm_span_fast_slots);

	if (unlikely(!slots))
		return false;
	*slot = lkvm_span_bucket_of(slots, vcpu);
	return true;
}

void lkvm_span_begin(struct kvm_vcpu *vcpu, u32 reason, u64 guest_rip, u16 flags, u64 first,
		     u64 second)
{
	struct lkvm_span_slot *slot;

	lkvm_compat_probe_preempt_disable();
	if (likely(lkvm_span_first_slot(vcpu, &slot) && lkvm_span_ran_through(slot) &&
		   lkvm_span_change(slot, lkvm_span_owner(vcpu, STATE_CLOSED), SLOT_FILLING)))
		lkvm_span_fill(slot, vcpu, reason, guest_rip, flags, first, second, get_cycles());
	else
		lkvm_span_begin_slow(vcpu, reason, guest_rip, flags, first, second);
	lkvm_compat_probe_preempt_enable();
}

static inline void lkvm_span_pack(void *record, const u64 *values)
{
	*(struct span_record *)record = (struct span_record){
		values[0], values[1], values[2], values[3], values[4],	values[5],
		values[6], values[7], values[8], values[9], values[10],
	};
}

static __always_inline u16 lkvm_span_flags(const struct lkvm_span_slot *slot,
					   const struct kvm_vcpu *vcpu, u64 guest_rip)
{
	const struct lkvm_access *access = &slot->access;
	u16 flags = access->flags;

	if (unlikely(flags & LKVM_ACCESS_PENDING))
		flags = lkvm_arch_access_settle(access, vcpu, guest_rip);
	if (access->vmm_exits != lkvm_arch_vmm_exits(vcpu))
		flags |= SCHEMA_FLAG_VMM;
	return flags;
}

/*
 * Both bools are constants. `is_plain` says that the cycle counter is in use, and that closing the
 * slot changes only its state: the thread ran through the exit, and KVM has counted no other.
 */
static __always_inline void lkvm_span_finish(struct lkvm_span_slot *slot, struct kvm_vcpu *vcpu,
					     bool is_plain, bool widens)
{
	u64 now = is_plain ? get_cycles() : lkvm_span_ticks();
	u64 guest_rip = READ_ONCE(slot->guest_rip);
	const u64 values[] = {
		READ_ONCE(slot->reason),
		lkvm_span_ns_since(READ_ONCE(slot->start), now),
		guest_rip,
		(u32)vcpu->vcpu_id,
		current->tgid,
		current->pid,
		lkvm_identity_cached_vm_id(vcpu),
		(u32)slot->nr_exits,
		lkvm_span_flags(slot, vcpu, guest_rip),
		is_plain && IS_ENABLED(CONFIG_SCHED_INFO) ? 0 : lkvm_span_runnable_us(slot),
		READ_ONCE(slot->access.value),
	};
	struct span_record record __uninitialized;

	if (!widens)
		lkvm_span_pack(&record, values);
	/* If the slot is still ours, nobody wrote to it while we read. */
	if (unlikely(is_plain ? !lkvm_span_change(slot, lkvm_span_owner(vcpu, STATE_OPEN),
						  lkvm_span_owner(vcpu, STATE_CLOSED))
			      : !lkvm_span_close(slot, vcpu, STATE_OPEN)))
		return;
	/* Every architecture traces an entry with interrupts off. */
	lkvm_writer_emit(lkvm_span_type, &record, sizeof(record), widens ? values : NULL,
			 widens ? lkvm_span_pack : NULL, false);
}

static noinline void lkvm_span_finish_packed(struct kvm_vcpu *vcpu, struct lkvm_span_slot *slot)
{
	lkvm_span_finish(slot, vcpu, true, false);
}

static noinline void lkvm_span_finish_widened(struct kvm_vcpu *vcpu, struct lkvm_span_slot *slot)
{
	lkvm_span_finish(slot, vcpu, true, true);
}

/*
 * Whether this entry is the one that ends an open span.
 *
 * KVM's count can have risen since the exit: it also counts an entry that it puts off, as for TDX
 * while pages are being removed, and fires no tracepoint for it. The guest has not run then, and
 * the span goes on. But an entry and an exit that we both missed look the same, so that needs exact
 * coverage. The count can also be one short, in kernels that don't count a fast path's exits.
 */
static bool lkvm_span_ends_here(const struct lkvm_span_slot *slot, const struct kvm_vcpu *vcpu)
{
	u64 now = lkvm_identity_exits(vcpu), then = READ_ONCE(slot->nr_exits);

	if (now == then)
		return true;
	if (!now || READ_ONCE(slot->tid) != current->pid)
		return false;
	return now + 1 == then || lkvm_span_is_from(slot, vcpu, READ_ONCE(lkvm_span_exact_since));
}

/*
 * So that lkvm_span_waited_ns() serves a vCPU's first exit too. A free slot's `start` is 0, so no
 * loss is counted from it.
 */
static void lkvm_span_note_first_entry(const struct kvm_vcpu *vcpu)
{
	struct lkvm_span_slot *slots = rcu_dereference_sched(lkvm_span_slots);
	struct lkvm_span_slot *slot =
		slots ? lkvm_span_take_free(lkvm_span_bucket_of(slots, vcpu)) : NULL;

	if (slot)
		lkvm_span_fill_closed(slot, vcpu);
}

/* Writes the span that this entry ends. If there is none, it accounts for that. */
static noinline void lkvm_span_end_slow(struct kvm_vcpu *vcpu)
{
	unsigned long state;
	struct lkvm_span_slot *slot = lkvm_span_look_up(vcpu, &state);

	if (!slot) {
		lkvm_span_note_first_entry(vcpu);
		return;
	}
	if (state == STATE_OPEN && lkvm_span_ends_here(slot, vcpu)) {
		lkvm_span_finish(slot, vcpu, false, true);
		return;
	}
	/* A hit that the backend missed has been counted already. */
	if (state != STATE_MISSED)
		lkvm_span_lose(slot, vcpu);
	lkvm_span_close(slot, vcpu, state);
}

/* It only chooses a function to jump to, and so needs no stack frame. */
void lkvm_span_end(struct kvm_vcpu *vcpu)
{
	struct lkvm_span_slot *slot;

	lkvm_compat_probe_preempt_disable();
	if (unlikely(!lkvm_span_first_slot(vcpu, &slot) ||
		     smp_load_acquire(&slot->owner) != lkvm_span_owner(vcpu, STATE_OPEN) ||
		     READ_ONCE(slot->nr_exits) != lkvm_identity_exits(vcpu) ||
		     !lkvm_span_ran_through(slot)))
		lkvm_span_end_slow(vcpu);
	else if (data_race(lkvm_span_widens))
		lkvm_span_finish_widened(vcpu, slot);
	else
		lkvm_span_finish_packed(vcpu, slot);
	lkvm_compat_probe_preempt_enable();
}

struct lkvm_open_exit lkvm_span_peek(const struct kvm_vcpu *vcpu, u64 nr_exits)
{
	unsigned long state;
	struct lkvm_span_slot *slot = lkvm_span_look_up(vcpu, &state);
	struct lkvm_open_exit open, none = {};
	u64 start;

	if (!slot || state != STATE_OPEN)
		return none;
	start = smp_load_acquire(&slot->start);
	if (READ_ONCE(slot->nr_exits) != nr_exits)
		return none;
	open.age_ns = lkvm_span_ns_since(start, lkvm_span_ticks()) ?: 1;
	open.guest_rip = READ_ONCE(slot->guest_rip);
	open.reason = READ_ONCE(slot->reason);
	open.flags = READ_ONCE(slot->access.flags) & (SCHEMA_FLAG_HALT | SCHEMA_FLAG_NESTED);
	/*
	 * The vCPU may have filled the slot again while we read. If so, it is either still at it,
	 * or has left another `start`. This barrier pairs with that of its cmpxchg().
	 */
	smp_rmb();
	if (smp_load_acquire(&slot->owner) != lkvm_span_owner(vcpu, STATE_OPEN) ||
	    READ_ONCE(slot->start) != start)
		return none;
	return open;
}

/* A missed exit loses the span that it would have opened, and a missed entry the one before it. */
static void lkvm_span_count_missed(const struct lkvm_event *event, struct kvm_vcpu *vcpu)
{
	struct lkvm_span_slot *slot = rcu_dereference_sched(lkvm_span_slots);
	unsigned long state;

	if (!slot || !vcpu)
		return;
	if (event->role == LKVM_ROLE_EXIT)
		lkvm_writer_discard(lkvm_span_type);
	slot = lkvm_span_find(lkvm_span_bucket_of(slot, vcpu), vcpu, &state);
	if (!slot || state == STATE_MISSED)
		return;
	if (event->role == LKVM_ROLE_ENTRY)
		lkvm_span_lose(slot, vcpu);
	lkvm_span_change(slot, lkvm_span_owner(vcpu, state), lkvm_span_owner(vcpu, STATE_MISSED));
}

static void lkvm_span_mark_since(u64 *since, bool holds)
{
	if (holds == (*since == NEVER))
		WRITE_ONCE(*since, holds ? lkvm_span_ticks() : NEVER);
}

static void lkvm_span_set_coverage(enum lkvm_coverage coverage)
{
	if (!lkvm_span_is_on())
		coverage = LKVM_COVERAGE_NONE;
	lkvm_span_mark_since(&lkvm_span_armed_since, coverage >= LKVM_COVERAGE_ARMED);
	lkvm_span_mark_since(&lkvm_span_exact_since, coverage == LKVM_COVERAGE_EXACT);
	lkvm_armed_set(lkvm_span_type, coverage != LKVM_COVERAGE_NONE);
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
	struct lkvm_span_slot *slots;

	lkvm_span_set_coverage(LKVM_COVERAGE_NONE);
	RCU_INIT_POINTER(lkvm_span_fast_slots, NULL);
	slots = rcu_replace_pointer(lkvm_span_slots, NULL, lockdep_is_held(&lkvm_arming_mutex));
	if (!slots)
		return;
	synchronize_rcu();
	kvfree(slots);
}

static void lkvm_span_choose_form(void *unused)
{
	WRITE_ONCE(lkvm_span_widens, lkvm_writer_wants_values(lkvm_span_type));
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
	lkvm_proxy_call_in_probe(lkvm_span_choose_form, NULL);
	lkvm_arch_clocks.read_counter(&khz);
	if (lkvm_span_is_on()) {
		if (khz == lkvm_span_counter_khz)
			return;
		lkvm_gap_set(lkvm_span_gaps, SCHEMA_GAP_ALL_CPUS, -ETIME);
		lkvm_span_drop_slots();
	}
	lkvm_span_clock_set(khz);
	slots = lkvm_fallible(NULL, kvcalloc(NR_SLOTS, sizeof(*slots), GFP_KERNEL));
	rcu_assign_pointer(lkvm_span_slots, slots);
	rcu_assign_pointer(lkvm_span_fast_slots, khz ? slots : NULL);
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
		LKVM_HEX_FIELD("guest_rip", u64),
		LKVM_INTEGER_FIELD(SCHEMA_FIELD_VCPU_ID, u32),
		LKVM_INTEGER_FIELD(SCHEMA_FIELD_VM_PID, s32),
		LKVM_INTEGER_FIELD(SCHEMA_FIELD_VM_TID, s32),
		LKVM_INTEGER_FIELD(SCHEMA_FIELD_VM_ID, u32),
		LKVM_INTEGER_FIELD(SCHEMA_FIELD_EXIT_COUNT, u32),
		LKVM_INTEGER_FIELD(SCHEMA_FIELD_FLAGS, u16),
		LKVM_INTEGER_FIELD("runnable_us", u32),
		LKVM_HEX_FIELD("access", u64),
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
	.set_coverage = lkvm_span_set_coverage,
};
