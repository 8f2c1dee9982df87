/* SPDX-License-Identifier: GPL-2.0-only */
/* Differences between kernels, outside KVM. */
#ifndef LTTNG_KVM_COMPAT_KERNEL_H
#define LTTNG_KVM_COMPAT_KERNEL_H

#include <linux/tracepoint.h>

/* Linux 6.16 made DECLARE_TRACE() add a suffix to the name. */
#ifdef DECLARE_TRACE_EVENT
#define COMPAT_DECLARE_TRACE DECLARE_TRACE_EVENT
#else
#define COMPAT_DECLARE_TRACE DECLARE_TRACE
#endif

/* Exempts a local from CONFIG_INIT_STACK_ALL_ZERO. Linux 6.10 has its own. */
#ifndef __uninitialized
#if __has_attribute(__uninitialized__) && !defined(__CHECKER__)
#define __uninitialized __attribute__((__uninitialized__))
#else
#define __uninitialized
#endif
#endif

/* Linux 6.18 renamed the option. */
#define COMPAT_CHECKS_CALL_TYPES (IS_ENABLED(CONFIG_CFI_CLANG) || IS_ENABLED(CONFIG_CFI))

#endif
