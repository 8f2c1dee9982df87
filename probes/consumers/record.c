// SPDX-License-Identifier: GPL-2.0-only
#include "probes/consumers/record.h"

static bool lkvm_record_needs(const struct lkvm_event *event)
{
	return lkvm_proxy_is_enabled(&event->type->proxy);
}

static void lkvm_record_count_missed(const struct lkvm_event *event, struct kvm_vcpu *vcpu)
{
	lkvm_writer_discard(event->type);
}

const struct lkvm_consumer lkvm_record_consumer = {
	.needs = lkvm_record_needs,
	.count_missed = lkvm_record_count_missed,
};
