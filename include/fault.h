/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Fault injection: lets a test fail each allocation and registration in turn. It compiles to
 * nothing unless the module is built with CONFIG_LKVM_FAULT_INJECTION=y.
 */
#ifndef LTTNG_KVM_FAULT_H
#define LTTNG_KVM_FAULT_H

#include <linux/stringify.h>
#include <linux/types.h>

#ifdef CONFIG_LKVM_FAULT_INJECTION
bool lkvm_should_fail(const char *site);

/* The value of `call`; or, where the test asked for a fault, `failure` without making the call. */
#define lkvm_fallible(failure, call) \
	(lkvm_should_fail(__FILE__ ":" __stringify(__LINE__)) ? (failure) : (call))
#else
#define lkvm_fallible(failure, call) (call)
#endif

#endif
