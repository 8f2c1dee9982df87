/* SPDX-License-Identifier: GPL-2.0-only */
/* Stock LTTng's x86 probe records no names, so these come from the build machine's headers. */
#ifndef LTTNG_KVM_KVM_STOCK_H
#define LTTNG_KVM_KVM_STOCK_H

#include "trace/event.h"

#define STOCK_NOTE \
	"this trace carries no names for its exits: using those of the kernel headers that lttng-kvm was built with"

enum stock_isa {
	ISA_UNKNOWN,
	ISA_VMX,
	ISA_SVM
};

bool stock_has_names(void);
bool stock_is_exit(const struct event_class *class);
/* What our own probe would have written as `reason`. */
uint32_t stock_reason(uint64_t isa, uint64_t exit_reason);
/* NULL if there is none. */
const char *stock_name(uint64_t isa, uint32_t reason);
/* Appends the name and flags of a stock exit's exit_reason. False if it has no name. */
bool stock_decode(const struct event *event, GString *out);

#endif
