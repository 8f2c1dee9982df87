/* SPDX-License-Identifier: GPL-2.0-only */
/* Finds loaded modules, their tracepoints and symbols. The kernel exports no lookup by name. */
#ifndef LTTNG_KVM_PROBES_KERNEL_SYMBOLS_H
#define LTTNG_KVM_PROBES_KERNEL_SYMBOLS_H

#include <linux/module.h>
#include <linux/tracepoint.h>

/* A live module that has tracepoints, or NULL. Follow with module_put(). */
struct module *lkvm_module_get(const char *name);
struct tracepoint *lkvm_module_tracepoint(struct module *module, const char *name);

/*
 * The address of a symbol of `module`, or of the kernel itself if that is NULL. NULL if not found.
 */
void *lkvm_symbol_address(const char *module, const char *name);

#endif
