/* SPDX-License-Identifier: GPL-2.0-only */
/* Each vCPU's TSC offset over time. */
#ifndef LTTNG_KVM_MODEL_CLOCKS_OFFSETS_H
#define LTTNG_KVM_MODEL_CLOCKS_OFFSETS_H

#include "model/model.h"
#include "model/clocks/clock.h"

struct tsc_period {
	int64_t begin, end;
	int64_t first_run, last_run; /* the entries and exits nearest to its ends; 0 if unseen */
	bool known;
	const char *source; /* how the offset is known, or why it is not */
	uint64_t offset;
	uint64_t ratio; /* 0 if no statedump saw the vCPU */
	unsigned int shift;
};

struct tsc_track {
	int32_t pid, tid;
	uint32_t id;
	bool shared; /* another thread of the process runs a vCPU with this id */
	GArray *periods; /* struct tsc_period, in order; never empty */
};

struct offsets {
	struct model *model;
	struct host_clock clock;
	/* From this time on, writes may be missing. 0 if none was recorded, TIME_MAX if all were.
	 */
	int64_t writes_hidden_from;
	GPtrArray *tracks; /* struct tsc_track *, by pid, id and tid */
	GHashTable
		*histories; /* what has been read, from which offsets_finish() makes the tracks */
};

/* Observes a model that has no filter, and that must outlive it. */
struct offsets *offsets_create(struct model *model);
/* Makes the tracks. Call it after reading the whole trace, and before model_finish(). */
void offsets_finish(struct offsets *offsets);
void offsets_destroy(struct offsets *offsets);

#endif
