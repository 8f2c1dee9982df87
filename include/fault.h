/* SPDX-License-Identifier: GPL-2.0-only */
/* Lets a test fail each allocation and registration. On an ordinary kernel it compiles to nothing.
 */
#ifndef LTTNG_KVM_FAULT_H
#define LTTNG_KVM_FAULT_H

#include <linux/types.h>

#ifdef CONFIG_FAULT_INJECTION
struct fault_site {
	const char *file;
	unsigned int line;
	unsigned int number;
	unsigned int calls;
};

bool fault_strikes(struct fault_site *site);

/* The value of `call`, or else `failure` without making the call. */
#define fallible(failure, call)                                         \
	({                                                              \
		static struct fault_site site = { __FILE__, __LINE__ }; \
		fault_strikes(&site) ? (failure) : (call);              \
	})
#else
#define fallible(failure, call) (call)
#endif

#endif
