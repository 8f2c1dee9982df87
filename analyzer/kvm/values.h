/* SPDX-License-Identifier: GPL-2.0-only */
/* Names of MSRs, CPUID leaves and hypercalls, for a trace that has no table of them. */
#ifndef LTTNG_KVM_KVM_VALUES_H
#define LTTNG_KVM_KVM_VALUES_H

#include "kvm/names.h"

/* `event` is LTTng's name. Both return text for the caller to free, or NULL. */
char *value_builtin_name(const char *event, const char *field, uint64_t value);
/* By the trace's tables, else by ours. */
char *value_name(const struct names *names, const char *event, const char *field, uint64_t value);

#endif
