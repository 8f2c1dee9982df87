// SPDX-License-Identifier: GPL-2.0-only
#include <linux/jhash.h>
#include <linux/log2.h>
#include <linux/uaccess.h>

#include "compat/unset.h"
#include "probes/layout.h"

/* Keeps every offset well inside perf's buffer. */
#define MAX_RECORD_SIZE (PERF_MAX_TRACE_SIZE / 2)

enum verdict {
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
static bool next_field(struct trace_event_call *call, struct walk *walk)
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

static bool is_integer_size(int size)
{
	return size > 0 && size <= 8 && is_power_of_2(size);
}

static enum verdict classify(const struct trace_event_fields *field)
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
	if (!is_integer_size(field->align) || field->size <= 0 || field->size % field->align)
		return IS_UNKNOWN;
	if (strchr(type, '['))
		return IS_ARRAY;
	return field->size == field->align ? IS_INTEGER : IS_UNKNOWN;
}

static void add_step(struct layout *layout, enum step_kind kind, u16 offset, u8 size)
{
	layout->steps[layout->nr_steps++] = (struct layout_step){ offset, size, kind };
}

/* Fields that touch in the record share a step. */
static void add_bytes(struct layout *layout, unsigned int offset, unsigned int size)
{
	for (; size; size--, offset++) {
		struct layout_step *last =
			layout->nr_steps ? &layout->steps[layout->nr_steps - 1] : NULL;

		if (last && last->kind == STEP_WORD && last->size < sizeof(u64) &&
		    last->offset + last->size == offset)
			last->size++;
		else
			add_step(layout, STEP_WORD, offset, 1);
	}
}

static void note_if_unset(struct layout *layout, struct trace_event_call *call,
			  const struct walk *walk)
{
	const struct compat_unset_field *known;
	char printed[EVENT_NAME_SIZE + sizeof("REC->")];

	snprintf(printed, sizeof(printed), "REC->%s", walk->field->name);
	for (known = compat_unset_fields;
	     known < compat_unset_fields + ARRAY_SIZE(compat_unset_fields); known++) {
		if (strcmp(known->event, trace_event_name(call)) ||
		    strcmp(known->field, walk->field->name) ||
		    (!known->count && strstr(call->print_fmt, printed)) ||
		    layout->nr_unset == ARRAY_SIZE(layout->unset))
			continue;
		layout->unset[layout->nr_unset++] =
			(struct layout_unset){ walk->offset, walk->field->size, walk->field->align,
					       layout_find(call, known->count) };
	}
}

static u32 fingerprint(struct trace_event_call *call)
{
	struct walk walk = {};
	u32 hash = 0;

	while (next_field(call, &walk)) {
		hash = jhash(walk.field->name, strlen(walk.field->name), hash);
		hash = jhash_3words(walk.offset, walk.field->size,
				    2 * classify(walk.field) + !!walk.field->is_signed, hash);
	}
	return hash;
}

unsigned int layout_init(struct layout *layout, struct trace_event_call *call,
			 struct field_spec *fields)
{
	unsigned int count = 0, used = 0;
	struct walk walk = {};

	memset(layout, 0, sizeof(*layout));
	layout->fingerprint = fingerprint(call);
	while (next_field(call, &walk)) {
		const struct trace_event_fields *field = walk.field;
		enum verdict verdict = classify(field);
		bool is_text = verdict == IS_INLINE_TEXT || verdict == IS_TEXT_POINTER;
		unsigned int size = is_text ? LAYOUT_TEXT_SIZE : field->size;

		if (verdict == IS_POINTER)
			continue;
		if (verdict == IS_UNKNOWN || count == LAYOUT_MAX_FIELDS ||
		    size > LAYOUT_MAX_SIZE - used || walk.offset + size > MAX_RECORD_SIZE ||
		    strlen(field->name) >= EVENT_NAME_SIZE) {
			pr_warn("%s: can't record field \"%s %s\"; it is left out\n",
				trace_event_name(call), field->type, field->name);
			continue;
		}
		used += size;
		if (is_text) {
			fields[count++] = (struct field_spec)STRING_FIELD(field->name);
			add_step(layout,
				 verdict == IS_INLINE_TEXT ? STEP_INLINE_TEXT : STEP_TEXT_POINTER,
				 walk.offset, field->size);
			continue;
		}
		fields[count++] = (struct field_spec){
			.name = field->name,
			.size = size,
			.kind = verdict == IS_ARRAY ? FIELD_ARRAY : FIELD_INTEGER,
			.element_size = field->align,
			.is_signed = field->is_signed,
		};
		add_bytes(layout, walk.offset, size);
		note_if_unset(layout, call, &walk);
	}
	return count;
}

bool layout_matches(const struct layout *layout, struct trace_event_call *call)
{
	return layout->fingerprint == fingerprint(call);
}

struct layout_place layout_find(struct trace_event_call *call, const char *name)
{
	struct walk walk = {};

	while (name && next_field(call, &walk) && walk.offset < MAX_RECORD_SIZE)
		if (!strcmp(walk.field->name, name) && classify(walk.field) == IS_INTEGER)
			return (struct layout_place){ walk.offset, walk.field->size };
	return (struct layout_place){};
}

void layout_clear_unset(const struct layout *layout, void *record)
{
	const struct layout_unset *unset;

	for (unset = layout->unset; unset < layout->unset + layout->nr_unset; unset++) {
		u64 kept = (u32)layout_read(unset->count, record) * (u64)unset->element_size;

		if (kept < unset->size)
			memset(record + unset->offset + kept, 0, unset->size - kept);
	}
}

char *layout_pack_text(const struct layout_step *step, const void *record, size_t size, char *to)
{
	u64 value = unpadded_read(record + step->offset, step->size, false);
	size_t length = 0;

	if (step->kind == STEP_INLINE_TEXT) {
		/* The low half is where the text starts, and the high half its size. */
		size_t start = value & 0xffff, limit = value >> 16;

		if (start + limit <= size) {
			length =
				strnlen(record + start, min_t(size_t, limit, LAYOUT_TEXT_SIZE - 1));
			memcpy(to, record + start, length);
		}
	} else {
		while (value && length < LAYOUT_TEXT_SIZE - 1 &&
		       !copy_from_kernel_nofault(to + length, (char *)value + length, 1) &&
		       to[length])
			length++;
	}
	to[length] = '\0';
	return to + length + 1;
}
