/* SPDX-License-Identifier: GPL-2.0-only */
/* Why each of a guest's page faults happened. */
#ifndef LTTNG_KVM_MODEL_FAULTS_H
#define LTTNG_KVM_MODEL_FAULTS_H

#include "model/model.h"

enum fault_kind {
	FAULT_UNKNOWN, /* events of its exit may be lost */
	FAULT_MMIO,
	FAULT_FIRST_TOUCH,
	FAULT_TAKEN_AWAY, /* the trace has an earlier fault that mapped the page */
	FAULT_FIRST_OR_TAKEN,
	FAULT_READ_IN, /* the host had to read the page, from swap or a file */
	FAULT_DIRTY_LOGGING,
	FAULT_COPY_ON_WRITE,
	FAULT_DIRTY_OR_COPY,
	FAULT_ACCESS_TRACKING,
	FAULT_PROTECTION,
	FAULT_SHADOW,
	FAULT_NESTED,
	FAULT_RAM_OR_MMIO, /* it did not go to the VMM, and the trace tells no more */
	NR_FAULT_KINDS,
};

struct fault {
	enum fault_kind kind;
	const struct vm_exit *exit;
	/* If its page may have been taken away: the latest task that could have done so, or NULL.
	 */
	const struct comm *unmapper;
};

/* Call before reading. `take` gets each fault that passes the filter, when its exit ends. */
struct faults *faults_follow(struct model *model,
			     void (*take)(void *data, const struct fault *fault), void *data);
void faults_destroy(struct faults *faults);
/* After reading: whether the trace has an event that shows faults. */
bool faults_are_recorded(const struct faults *faults);
/* After reading: warns of what limits the answer. */
void faults_warn(const struct faults *faults);

#endif
