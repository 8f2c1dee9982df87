/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Finds the processes that run VMs, and goes on finding new ones. It needs no privilege, and reads
 * nothing that takes a process's memory lock, which a stuck VM may hold.
 */
#ifndef LTTNG_KVM_HOST_VM_SEARCH_H
#define LTTNG_KVM_HOST_VM_SEARCH_H

#include <glib.h>
#include <stdint.h>

struct vm_search;

/* `found` may get the same process again. */
struct vm_search *vm_search_create(void (*found)(void *data, int32_t pid), void *data);
void vm_search_destroy(struct vm_search *search);

/* Looks at every process. */
void vm_search_all(struct vm_search *search);
/* Looks at a few: those that are new, and the next of the others in turn. */
void vm_search_step(struct vm_search *search);

#endif
