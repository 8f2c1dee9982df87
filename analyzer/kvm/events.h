/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The names of KVM's events. LTTng puts the architecture into some of them, so the kernel's
 * kvm_exit is kvm_x86_exit or kvm_arm64_exit in a trace.
 */
#ifndef LTTNG_KVM_KVM_EVENTS_H
#define LTTNG_KVM_KVM_EVENTS_H

#include "trace/event.h"

#define KVM_EVENT_PREFIX "kvm_"

/* Whether it is one of KVM's events or of our module's. */
bool event_name_is_kvm(const char *name);
/* "exit" for kvm_x86_exit, kvm_arm64_exit or kvm_exit; NULL if the name doesn't start with kvm_. */
const char *event_short_name(const char *name);
/* "kvm_exit" for each of those. Any other name is copied as it is. The caller frees it. */
char *event_kernel_name(const char *name);
/*
 * Names two events for a message, given their short names. The caller frees it.
 * "kvm_x86_exit and kvm_x86_entry (kvm_arm64_*, kvm_riscv_*)"
 */
char *event_pair_text(const char *first, const char *second);

static inline const char *event_class_kvm_name(const struct event_class *class)
{
	return event_short_name(class->name);
}

#endif
