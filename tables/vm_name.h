/* SPDX-License-Identifier: GPL-2.0-only */
/* Finds the name that a VM's manager gave it on the command line. `lttng-kvm` uses it too. */
#ifndef LTTNG_KVM_TABLES_VM_NAME_H
#define LTTNG_KVM_TABLES_VM_NAME_H

#include "tables/platform.h"

/* With the terminator. */
#define LKVM_VM_NAME_SIZE 256

/*
 * `line` is any `size` bytes, in which a NUL ends each argument. One that has no end is ignored.
 * `name` is left empty if there is none, and a long one is cut between two characters of UTF-8.
 */
void lkvm_vm_name_parse(const char *line, size_t size, char name[LKVM_VM_NAME_SIZE]);

#endif
