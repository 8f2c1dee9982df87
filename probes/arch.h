/* SPDX-License-Identifier: GPL-2.0-only */
/* What each file in probes/arch/ supplies. */
#ifndef LTTNG_KVM_PROBES_ARCH_H
#define LTTNG_KVM_PROBES_ARCH_H

#include "probes/direct.h"
#include "tables/print_fmt.h"

struct kvm_vcpu;

/* Guest counter = (host counter * ratio >> shift) + offset. */
struct guest_clock {
	u64 offset;
	u64 ratio;
	u8 shift;
};

struct host_arch {
	const char *name;
	const char *(*isa)(void);

	/* Fields of kvm_exit: the one or two that reason() takes, and the guest's address. */
	const char *reason_fields[2];
	const char *rip_field;
	u32 (*reason)(u64 first, u64 second);

	/* Optional. May correct a table's condition. Returns its fixed name, or NULL. */
	const char *(*name_table)(const struct kvm_event *event, struct print_table *table);
	/* Adds the tables that no print format has. Sets `reasons` to the one that names `reason`.
	 */
	int (*add_tables)(struct trace_enum_set *set, const struct trace_enum_map **reasons);
	/* The symbols of the reasons that are halts. */
	const char *halts[3];

	/* By role. They are used if this kernel matches, and the optional direct_prepare() agrees.
	 */
	struct direct_probe direct[2];
	bool (*direct_prepare)(void);

	/* Reads the cycle counter. `khz` is 0 if that is unstable. */
	u64 (*read_counter)(u64 *khz);
	struct guest_clock (*guest_clock)(struct kvm_vcpu *vcpu);
};

extern const struct host_arch host_arch;

#endif
