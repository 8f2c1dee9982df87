// SPDX-License-Identifier: GPL-2.0-only
#include <linux/errno.h>
#include <linux/smp.h>

#include "probes/consumers/span_table.h"
#include "probes/lttng/gap.h"

/* A vCPU has one slot at most. Slots are never freed, so it can't lie after a free one. */
struct lkvm_span_slot *lkvm_span_find(struct lkvm_span_slot *bucket, const struct kvm_vcpu *vcpu,
				      unsigned long *state)
{
	struct lkvm_span_slot *slot;

	for (slot = bucket; slot < bucket + BUCKET_SLOTS; slot++) {
		unsigned long owner = smp_load_acquire(&slot->owner);

		*state = owner & STATE_MASK;
		if (owner == lkvm_span_owner(vcpu, *state))
			return slot;
		if (owner == SLOT_FREE)
			break;
	}
	return NULL;
}

struct lkvm_span_slot *lkvm_span_take_free(struct lkvm_span_slot *bucket)
{
	struct lkvm_span_slot *slot;

	for (slot = bucket; slot < bucket + BUCKET_SLOTS; slot++)
		if (READ_ONCE(slot->owner) == SLOT_FREE &&
		    lkvm_span_change(slot, SLOT_FREE, SLOT_FILLING))
			return slot;
	return NULL;
}

struct lkvm_span_slot *lkvm_span_allocate(struct lkvm_span_slot *bucket,
					  struct lkvm_gap_source *gaps)
{
	struct lkvm_span_slot *slot = lkvm_span_take_free(bucket), *oldest = NULL;
	unsigned long owner, oldest_owner = 0;

	if (slot)
		return slot;
	for (slot = bucket; slot < bucket + BUCKET_SLOTS; slot++) {
		owner = READ_ONCE(slot->owner);
		if ((owner & STATE_MASK) != STATE_OPEN) {
			if (lkvm_span_change(slot, owner, SLOT_FILLING))
				return slot;
		} else if (owner != SLOT_FILLING &&
			   (!oldest || READ_ONCE(slot->start) < READ_ONCE(oldest->start))) {
			oldest = slot;
			oldest_owner = owner;
		}
	}
	/* The oldest is nearly sure to be a dead vCPU's. We can't know, so the trace gets a gap. */
	lkvm_gap_set(gaps, smp_processor_id(), -ENOSPC);
	lkvm_gap_set(gaps, smp_processor_id(), 0);
	return oldest && lkvm_span_change(oldest, oldest_owner, SLOT_FILLING) ? oldest : NULL;
}
