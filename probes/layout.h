/* SPDX-License-Identifier: GPL-2.0-only */
/* How the record of a kernel event becomes the start of an LTTng payload. */
#ifndef LTTNG_KVM_PROBES_LAYOUT_H
#define LTTNG_KVM_PROBES_LAYOUT_H

#include <linux/trace_events.h>

#include "probes/event_type.h"
#include "probes/unpadded.h"

/* The rest of an event's fields are ours. */
#define LAYOUT_MAX_FIELDS (EVENT_MAX_FIELDS - 4)
#define LAYOUT_MAX_SIZE 512
/* Longer text is cut. */
#define LAYOUT_TEXT_SIZE 128
/* layout_pack() moves whole words, so it may write this far past the end. */
#define LAYOUT_SLACK sizeof(u64)

enum step_kind {
	STEP_WORD,
	STEP_INLINE_TEXT,
	STEP_TEXT_POINTER
};

struct layout_step {
	u16 offset;
	u8 size;
	u8 kind;
};

/* Where an integer is in the kernel's record. A size of 0: nowhere. */
struct layout_place {
	u16 offset;
	u8 size;
};

/* A field whose elements, from the count on, the kernel leaves unset. */
struct layout_unset {
	u16 offset;
	u16 size;
	u8 element_size;
	struct layout_place count;
};

struct layout {
	unsigned int nr_steps;
	struct layout_step steps[LAYOUT_MAX_SIZE / sizeof(u64) + LAYOUT_MAX_FIELDS];
	unsigned int nr_unset;
	struct layout_unset unset[2];
	u32 fingerprint;
};

/* Fills up to LAYOUT_MAX_FIELDS `fields`, whose names stay the kernel's. Returns how many. */
unsigned int layout_init(struct layout *layout, struct trace_event_call *call,
			 struct field_spec *fields);
/* Whether `call`, from a KVM that may have been reloaded, still has this layout. */
bool layout_matches(const struct layout *layout, struct trace_event_call *call);
struct layout_place layout_find(struct trace_event_call *call, const char *name);

void layout_clear_unset(const struct layout *layout, void *record);
char *layout_pack_text(const struct layout_step *step, const void *record, size_t size, char *to);

static __always_inline u64 layout_read(struct layout_place place, const void *record)
{
	return place.size ? unpadded_read(record + place.offset, place.size, false) : 0;
}

/* `record` is in perf's buffer, which is far longer, so a word read past its end is harmless. */
static __always_inline char *layout_pack(const struct layout *layout, const void *record,
					 size_t size, char *to)
{
	const struct layout_step *step, *end = layout->steps + layout->nr_steps;

	for (step = layout->steps; step < end; step++) {
		if (unlikely(step->kind != STEP_WORD)) {
			to = layout_pack_text(step, record, size, to);
			continue;
		}
		unpadded_write(to, 8, unpadded_read(record + step->offset, 8, false));
		to += step->size;
	}
	return to;
}

#endif
