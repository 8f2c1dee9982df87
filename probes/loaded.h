/* SPDX-License-Identifier: GPL-2.0-only */
/* Finds loaded modules, their tracepoints and symbols. The kernel exports no lookup by name. */
#ifndef LTTNG_KVM_PROBES_LOADED_H
#define LTTNG_KVM_PROBES_LOADED_H

#include <linux/module.h>
#include <linux/tracepoint.h>

/* A live module that has tracepoints, or NULL. Follow with module_put(). */
struct module *loaded_module_get(const char *name);
struct tracepoint *loaded_tracepoint(struct module *module, const char *name);

/* The address of one of KVM's symbols, or NULL. */
void *loaded_kvm_symbol(const char *name);

#endif
