/* SPDX-License-Identifier: GPL-2.0-only */
/* Options of the form VM:FILE, where VM is a pid or a name. FILE alone is for a trace's only VM. */
#ifndef LTTNG_KVM_MODEL_VM_FILES_H
#define LTTNG_KVM_MODEL_VM_FILES_H

#include "model/model.h"

struct vm_file {
	int32_t pid;
	const char *path; /* points into the option's text */
};

/* The FILE of such an option. */
const char *vm_file_path(const char *spec);
/*
 * Returns a GArray of struct vm_file, which is empty if `specs` is NULL. A name that several VMs
 * had gives an entry for each. FILE alone goes to the only VM that `filter`, which may be NULL,
 * selects. Fails, listing the VMs that there are, if the trace has no such VM. `option` is for
 * messages: "--map".
 */
GArray *vm_files_resolve(const char *option, const GPtrArray *specs, struct trace *trace,
			 const struct filter *filter, GError **err);
/*
 * The same, but a name costs no read of the whole trace if that VM is there from the start. Call
 * vm_files_confirm() after reading.
 */
GArray *vm_files_resolve_early(const char *option, const GPtrArray *specs, struct trace *trace,
			       const struct filter *filter, GError **err);
/* Fails if FILE alone met several VMs after all, and warns of a VM that took up a name later. */
bool vm_files_confirm(const char *option, const GPtrArray *specs, const GArray *files,
		      const struct model *model, const struct filter *filter, GError **err);

#endif
