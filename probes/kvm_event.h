/* SPDX-License-Identifier: GPL-2.0-only */
/* One of KVM's tracepoints. It holds no pointer into KVM unless it is armed. */
#ifndef LTTNG_KVM_PROBES_KVM_EVENT_H
#define LTTNG_KVM_PROBES_KVM_EVENT_H

#include "probes/gap.h"
#include "probes/layout.h"

enum event_role {
	ROLE_ENTRY,
	ROLE_EXIT,
	ROLE_OTHER
};

struct counter;

struct kvm_event {
	struct event_type *type;
	enum event_role role;
	bool adds_vcpu_id;
	unsigned int nr_kernel_fields;
	struct layout_place reason_from[2];
	struct layout_place guest_rip;
	struct layout layout;

	struct list_head node;
	const char *system;
	char name[EVENT_NAME_SIZE];
	struct gaps *gaps;

	/* Guarded by arming's mutex. */
	struct trace_event_file *file; /* pins KVM */
	struct counter *counters;
	bool is_direct;
	bool has_witness;
	/* Also read by the hotplug callback. */
	bool is_mirrored;
};

/* The name of `call`'s system if that is one of KVM's, as our own copy, or NULL. */
const char *kvm_event_system(struct trace_event_call *call);
/* Returns an error pointer on failure. Entry and exit feed `span` too. */
struct kvm_event *kvm_event_create(struct trace_event_call *call, const struct event_type *span);
void kvm_event_destroy(struct kvm_event *event);

/* Finds the event in the running kernel and pins it. -ESTALE: its fields have changed. */
int kvm_event_hold(struct kvm_event *event);
void kvm_event_release(struct kvm_event *event);

#endif
