/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Between an exit and the next entry a vCPU can sleep and change CPU, and we have no room in
 * struct kvm_vcpu. So an open span lives in a hash table, keyed by its vCPU's address, which is
 * compared and never followed.
 *
 * The table has no lock. A slot's `owner` is SLOT_FREE, SLOT_FILLING, or a vCPU's address with one
 * of the states below in its low bits. A writer takes the slot by changing `owner` to SLOT_FILLING
 * with cmpxchg(), fills it in, and publishes it by storing the address with release semantics. The
 * vCPU's entry reads the slot, and then closes it with cmpxchg(). If that fails, another vCPU has
 * evicted the span, and what was read is thrown away.
 *
 * A closed slot stays its vCPU's. That is how an entry can tell that the exit before it had no
 * tracepoint, as on SVM's fast path in some kernels.
 *
 * No entry follows a vCPU's last exit, and we aren't told when a vCPU is destroyed. Its slot stays
 * taken until it is evicted from a full bucket, or a new vCPU is given the same address. The new
 * one's count of exits starts again, which tells the two apart.
 */
#ifndef LTTNG_KVM_PROBES_CONSUMERS_SPAN_TABLE_H
#define LTTNG_KVM_PROBES_CONSUMERS_SPAN_TABLE_H

#include <linux/atomic.h>
#include <linux/hash.h>

#include "probes/arch/access.h"

struct kvm_vcpu;
struct lkvm_gap_source;

#define HASH_BITS_USED 14
#define BUCKET_SLOTS 16
#define NR_SLOTS ((1 << HASH_BITS_USED) + BUCKET_SLOTS)

#define SLOT_FREE 0UL
#define SLOT_FILLING 4UL

/* The vCPU's latest hit was an exit, an entry, or one that the backend missed. */
#define STATE_OPEN 0UL
#define STATE_CLOSED 1UL
#define STATE_MISSED 2UL
#define STATE_MASK 3UL

/* A cache line each, as vCPUs on different CPUs write them all the time. */
struct lkvm_span_slot {
	unsigned long owner;
	u64 start;
	u64 guest_rip;
	/* These two and `tid` are as of the exit or, in a closed slot, of the entry. */
	u64 nr_exits;
	u64 run_delay;
	u32 reason;
	pid_t tid;
	struct lkvm_access access;
} __aligned(64);

static_assert(sizeof(struct lkvm_span_slot) == 64);

static __always_inline struct lkvm_span_slot *lkvm_span_bucket_of(struct lkvm_span_slot *slots,
								  const struct kvm_vcpu *vcpu)
{
	return slots + hash_32((unsigned long)vcpu, HASH_BITS_USED);
}

static __always_inline unsigned long lkvm_span_owner(const struct kvm_vcpu *vcpu,
						     unsigned long state)
{
	return (unsigned long)vcpu + state;
}

static __always_inline bool lkvm_span_change(struct lkvm_span_slot *slot, unsigned long from,
					     unsigned long to)
{
	return cmpxchg(&slot->owner, from, to) == from;
}

/* The vCPU's slot and its state, or NULL. */
struct lkvm_span_slot *lkvm_span_find(struct lkvm_span_slot *bucket, const struct kvm_vcpu *vcpu,
				      unsigned long *state);

/*
 * Both are for a vCPU that has no slot, and return one that is SLOT_FILLING, or NULL. The second
 * takes a free one, else one with no open span, else the oldest, for which it writes a gap.
 */
struct lkvm_span_slot *lkvm_span_take_free(struct lkvm_span_slot *bucket);
struct lkvm_span_slot *lkvm_span_allocate(struct lkvm_span_slot *bucket,
					  struct lkvm_gap_source *gaps);

#endif
