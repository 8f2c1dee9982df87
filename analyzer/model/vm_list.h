/* SPDX-License-Identifier: GPL-2.0-only */
/* The VMs that a trace has: a GTree from each pid to its name, which may be NULL. */
#ifndef LTTNG_KVM_MODEL_VM_LIST_H
#define LTTNG_KVM_MODEL_VM_LIST_H

#include "base/ids.h"
#include "trace/trace.h"

struct model;

GTree *vm_list_create(void);
/* Adds the VMs that the model has met. */
void vm_list_add(GTree *list, const struct model *model);
/* Reads the whole trace: a VM that is started again keeps its name, and gets another pid. */
GTree *vm_list_read(struct trace *trace, GError **err);
/* The same for its first exits only, which is quick however long the trace is. */
GTree *vm_list_read_start(struct trace *trace, GError **err);
/* Adds to *pids the VMs of this name, if `pids` is not NULL. False if there is none. */
bool vm_list_find(GTree *list, const char *name, GArray **pids);
/* For a message: "It has 160 (web01), 738". The caller frees it. */
char *vm_list_text(GTree *list);

#endif
