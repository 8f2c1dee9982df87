// SPDX-License-Identifier: GPL-2.0-only
#include <linux/jhash.h>
#include <linux/log2.h>
#include <linux/uaccess.h>

#include "compat/unset.h"
#include "probes/kernel/layout.h"

/* Keeps every offset well inside perf's buffer. */
#define MAX_RECORD_SIZE (PERF_MAX_TRACE_SIZE / 2)

enum field_category {
	IS_INTEGER,
	IS_ARRAY,
	IS_INLINE_TEXT,
	IS_TEXT_POINTER,
	IS_POINTER,
	IS_UNKNOWN
};

struct walk {
	const struct trace_event_fields *field;
	unsigned int offset;
};

/* Steps to the next field, placing it as the kernel does. Start from a zeroed `walk`. */
static bool lkvm_layout_next_field(struct trace_event_call *call, struct walk *walk)
{
	if (walk->field) {
		walk->offset += walk->field->size;
		walk->field++;
	} else {
		walk->offset = sizeof(struct trace_entry);
		walk->field = call->class->fields_array;
	}
	if (!walk->field || !walk->field->type || walk->field->type == TRACE_FUNCTION_TYPE)
		return false;
	walk->offset = ALIGN(walk->offset, walk->field->align);
	return true;
}

static bool lkvm_layout_is_integer_size(int size)
{
	return size > 0 && size <= 8 && is_power_of_2(size);
}

static enum field_category lkvm_layout_classify(const struct trace_event_fields *field)
{
	const char *type = field->type;

	if (!strcmp(type, "__data_loc char[]"))
		return IS_INLINE_TEXT;
	if (!strcmp(type, "const char *") || !strcmp(type, "char *"))
		return IS_TEXT_POINTER;
	if (strchr(type, '*'))
		return IS_POINTER;
	if (strstr(type, "_loc ") || strstr(type, "struct ") || strstr(type, "union "))
		return IS_UNKNOWN;
	/* On a 64-bit kernel, an integer's alignment is its size. */
	if (!lkvm_layout_is_integer_size(field->align) || field->size <= 0 ||
	    field->size % field->align)
		return IS_UNKNOWN;
	if (strchr(type, '['))
		return IS_ARRAY;
	return field->size == field->align ? IS_INTEGER : IS_UNKNOWN;
}

static void lkvm_layout_add_step(struct lkvm_layout *layout, enum lkvm_step_kind kind, u16 offset,
				 u8 size)
{
	layout->steps[layout->nr_steps++] = (struct lkvm_layout_step){ offset, size, kind };
}

/* Fields that touch in the record share a step. */
static void lkvm_layout_add_bytes(struct lkvm_layout *layout, unsigned int offset,
				  unsigned int size)
{
	for (; size; size--, offset++) {
		struct lkvm_layout_step *last =
			layout->nr_steps ? &layout->steps[layout->nr_steps - 1] : NULL;

		if (last && last->kind == LKVM_STEP_WORD && last->size < sizeof(u64) &&
		    last->offset + last->size == offset)
			last->size++;
		else
			lkvm_layout_add_step(layout, LKVM_STEP_WORD, offset, 1);
	}
}

static void lkvm_layout_note_if_unset(struct lkvm_layout *layout, struct trace_event_call *call,
				      const struct walk *walk)
{
	const struct lkvm_compat_unset_field *known;
	char printed[LKVM_EVENT_NAME_SIZE + sizeof("REC->")];

	snprintf(printed, sizeof(printed), "REC->%s", walk->field->name);
	for (known = lkvm_compat_unset_fields;
	     known < lkvm_compat_unset_fields + ARRAY_SIZE(lkvm_compat_unset_fields); known++) {
		if (strcmp(known->event, trace_event_name(call)) ||
		    strcmp(known->field, walk->field->name) ||
		    (!known->count && strstr(call->print_fmt, printed)) ||
		    layout->nr_unset == ARRAY_SIZE(layout->unset))
			continue;
		layout->unset[layout->nr_unset++] =
			(struct lkvm_layout_unset){ walk->offset, walk->field->size,
						    walk->field->align,
						    lkvm_layout_find(call, known->count) };
	}
}

static u32 lkvm_layout_fingerprint(struct trace_event_call *call)
{
	struct walk walk = {};
	u32 hash = 0;

	while (lkvm_layout_next_field(call, &walk)) {
		hash = jhash(walk.field->name, strlen(walk.field->name), hash);
		hash = jhash_3words(walk.offset, walk.field->size,
				    2 * lkvm_layout_classify(walk.field) + !!walk.field->is_signed,
				    hash);
	}
	return hash;
}

unsigned int lkvm_layout_init(struct lkvm_layout *layout, struct trace_event_call *call,
			      struct lkvm_field_spec *fields)
{
	unsigned int count = 0, used = 0;
	struct walk walk = {};

	memset(layout, 0, sizeof(*layout));
	layout->fingerprint = lkvm_layout_fingerprint(call);
	while (lkvm_layout_next_field(call, &walk)) {
		const struct trace_event_fields *field = walk.field;
		enum field_category category = lkvm_layout_classify(field);
		bool is_text = category == IS_INLINE_TEXT || category == IS_TEXT_POINTER;
		unsigned int size = is_text ? LKVM_LAYOUT_TEXT_SIZE : field->size;

		if (category == IS_POINTER)
			continue;
		if (category == IS_UNKNOWN || count == LKVM_LAYOUT_MAX_FIELDS ||
		    size > LKVM_LAYOUT_MAX_SIZE - used || walk.offset + size > MAX_RECORD_SIZE ||
		    strlen(field->name) >= LKVM_EVENT_NAME_SIZE) {
			pr_warn("%s: can't record field \"%s %s\"; it is left out\n",
				trace_event_name(call), field->type, field->name);
			continue;
		}
		used += size;
		if (is_text) {
			fields[count++] = (struct lkvm_field_spec)LKVM_STRING_FIELD(field->name);
			lkvm_layout_add_step(layout,
					     category == IS_INLINE_TEXT ? LKVM_STEP_INLINE_TEXT
									: LKVM_STEP_TEXT_POINTER,
					     walk.offset, field->size);
			continue;
		}
		fields[count++] = (struct lkvm_field_spec){
			.name = field->name,
			.size = size,
			.kind = category == IS_ARRAY ? LKVM_FIELD_ARRAY : LKVM_FIELD_INTEGER,
			.element_size = field->align,
			.is_signed = field->is_signed,
		};
		lkvm_layout_add_bytes(layout, walk.offset, size);
		lkvm_layout_note_if_unset(layout, call, &walk);
	}
	return count;
}

bool lkvm_layout_matches(const struct lkvm_layout *layout, struct trace_event_call *call)
{
	return layout->fingerprint == lkvm_layout_fingerprint(call);
}

struct lkvm_layout_place lkvm_layout_find(struct trace_event_call *call, const char *name)
{
	struct walk walk = {};

	while (name && lkvm_layout_next_field(call, &walk) && walk.offset < MAX_RECORD_SIZE)
		if (!strcmp(walk.field->name, name) &&
		    lkvm_layout_classify(walk.field) == IS_INTEGER)
			return (struct lkvm_layout_place){ walk.offset, walk.field->size };
	return (struct lkvm_layout_place){};
}

void lkvm_layout_clear_unset(const struct lkvm_layout *layout, void *record)
{
	const struct lkvm_layout_unset *unset;

	for (unset = layout->unset; unset < layout->unset + layout->nr_unset; unset++) {
		u64 kept = (u32)lkvm_layout_read(unset->count, record) * (u64)unset->element_size;

		if (kept < unset->size)
			memset(record + unset->offset + kept, 0, unset->size - kept);
	}
}

char *lkvm_layout_pack_text(const struct lkvm_layout_step *step, const void *record, size_t size,
			    char *to)
{
	u64 value = lkvm_unpadded_read(record + step->offset, step->size, false);
	size_t length = 0;

	if (step->kind == LKVM_STEP_INLINE_TEXT) {
		/* The low half is where the text starts, and the high half its size. */
		size_t start = value & 0xffff, limit = value >> 16;

		if (start + limit <= size) {
			length = strnlen(record + start,
					 min_t(size_t, limit, LKVM_LAYOUT_TEXT_SIZE - 1));
			memcpy(to, record + start, length);
		}
	} else {
		while (value && length < LKVM_LAYOUT_TEXT_SIZE - 1 &&
		       !copy_from_kernel_nofault(to + length, (char *)value + length, 1) &&
		       to[length])
			length++;
	}
	to[length] = '\0';
	return to + length + 1;
}
