// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/slowest.h"

#include <inttypes.h>

#include "analysis/rows.h"
#include "kvm/decode.h"

#define MAX_EVENTS 16
#define MAX_VALUE_BYTES 256
/* Reasons past this many share one list. */
#define MAX_LISTS 256

/* The events inside one exit. They are decoded at the end, as rows may come late. */
struct story {
	int64_t exit_time;
	uint64_t count;
	GArray *words; /* an event is its class, its time, and each field's integer and data */
};

struct sample {
	struct vm_exit exit;
	uint64_t spent[NR_STATES];
	struct story story;
};

struct slowest {
	struct model *model;
	unsigned int limit;
	bool with_halts;
	/* Which reasons are halts may be known only at the end, so each keeps its own worst. */
	GHashTable *lists; /* reason -> GPtrArray of struct sample, longest first */
	GPtrArray *shared;
	GArray *stories; /* by vCPU */
};

union word {
	uint64_t integer;
	const struct event_class *class;
};

static void clear_story(void *story)
{
	if (((struct story *)story)->words)
		g_array_unref(((struct story *)story)->words);
}

static void free_sample(void *sample)
{
	clear_story(&((struct sample *)sample)->story);
	g_free(sample);
}

static struct story *story_of(struct slowest *slowest, const struct vm_exit *exit)
{
	struct story *story;

	if (exit->vcpu->index >= slowest->stories->len)
		g_array_set_size(slowest->stories, exit->vcpu->index + 1);
	story = &g_array_index(slowest->stories, struct story, exit->vcpu->index);
	if (!story->words)
		story->words = g_array_new(false, false, sizeof(union word));
	if (story->exit_time != exit->time) {
		story->exit_time = exit->time;
		story->count = 0;
		g_array_set_size(story->words, 0);
	}
	return story;
}

static size_t element_size(const struct field *field)
{
	return field->kind == FIELD_TEXT ? 1 : field->kind == FIELD_ARRAY ? sizeof(uint64_t) : 0;
}

static unsigned int words_for(const struct field *field, uint64_t length)
{
	return (length * element_size(field) + sizeof(union word) - 1) / sizeof(union word);
}

static union word *grow(GArray *words, unsigned int count)
{
	g_array_set_size(words, words->len + count);
	return &g_array_index(words, union word, words->len - count);
}

static bool wants_event(void *data, const struct event_class *class)
{
	return g_strcmp0(event_class_kvm_name(class), "exit") &&
	       strcmp(class->name, SCHEMA_EVENT_SPAN) != 0 && !strstr(class->name, "_statedump_");
}

static void remember(void *slowest, const struct event *event, struct vcpu *vcpu,
		     const struct vm_exit *inside)
{
	struct story *story = inside ? story_of(slowest, inside) : NULL;

	if (!story || story->count++ >= MAX_EVENTS)
		return;
	grow(story->words, 1)->class = event->class;
	grow(story->words, 1)->integer = event->time;
	for (unsigned int i = 0; i < event->class->nr_fields; i++) {
		const struct field *field = &event->class->fields[i];
		uint64_t value = event_integer(event, field);
		size_t size = element_size(field);

		if (size)
			value = MIN(value, MAX_VALUE_BYTES / size);
		grow(story->words, 1)->integer = value;
		if (size && value)
			memcpy(grow(story->words, words_for(field, value)), event->values[i].data,
			       value * size);
	}
}

static GPtrArray *list_of(struct slowest *slowest, uint32_t reason)
{
	GPtrArray *list = g_hash_table_lookup(slowest->lists, GUINT_TO_POINTER(reason));

	if (!list && g_hash_table_size(slowest->lists) < MAX_LISTS) {
		list = g_ptr_array_new_with_free_func(free_sample);
		g_hash_table_insert(slowest->lists, GUINT_TO_POINTER(reason), list);
	}
	return list ? list : slowest->shared;
}

static void consider(void *data, const struct vm_exit *exit)
{
	struct slowest *slowest = data;
	GPtrArray *list = list_of(slowest, exit->reason);
	unsigned int place = list->len;
	struct sample *sample;
	struct story *story;

	while (place && ((struct sample *)list->pdata[place - 1])->exit.duration < exit->duration)
		place--;
	if (!exit->timed || place >= slowest->limit)
		return;
	story = story_of(slowest, exit);
	sample = g_new0(struct sample, 1);
	sample->exit = *exit;
	sample->story = *story;
	*story = (struct story){};
	if (exit->spent)
		sample->exit.spent = memcpy(sample->spent, exit->spent, sizeof(sample->spent));
	g_ptr_array_insert(list, (int)place, sample);
	g_ptr_array_set_size(list, (int)MIN(list->len, slowest->limit));
}

struct slowest *slowest_create(struct model *model, unsigned int limit, bool with_halts)
{
	struct slowest *slowest = g_new(struct slowest, 1);

	*slowest = (struct slowest){
		.model = model,
		.limit = limit,
		.with_halts = with_halts,
		.lists = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref),
		.shared = g_ptr_array_new_with_free_func(free_sample),
		.stories = g_array_new(false, true, sizeof(struct story)),
	};
	g_array_set_clear_func(slowest->stories, clear_story);
	model->follow = FOLLOW_STATES;
	model_observe(model, &(struct observer){ .data = slowest,
						 .exit = consider,
						 .wants = wants_event,
						 .event = remember });
	return slowest;
}

void slowest_destroy(struct slowest *slowest)
{
	if (!slowest)
		return;
	g_array_unref(slowest->stories);
	g_ptr_array_unref(slowest->shared);
	g_hash_table_unref(slowest->lists);
	g_free(slowest);
}

static void put_story(json_object *row, const struct names *names, const struct story *story)
{
	const union word *word = (const union word *)story->words->data;
	json_object *events = put_array(row, "events");

	for (uint64_t n = 0; n < MIN(story->count, MAX_EVENTS); n++) {
		struct event event = { .class = word[0].class, .time = (int64_t)word[1].integer };
		g_autofree struct value *values = g_new(struct value, event.class->nr_fields + 1);
		g_autoptr(GString) fields = g_string_new(NULL);
		json_object *out = append_object(events);

		word += 2;
		for (unsigned int i = 0; i < event.class->nr_fields; i++) {
			values[i] = (struct value){ word->integer, word + 1 };
			word += 1 + words_for(&event.class->fields[i], word->integer);
		}
		event.values = values;
		decode_fields(names, &event, false, fields);
		put_int(out, "offset_ns", event.time - story->exit_time);
		put_text(out, "name", event.class->name);
		put_text(out, "fields", fields->str);
	}
	put_uint(row, "more_events", story->count - MIN(story->count, MAX_EVENTS));
}

static void put_sample(json_object *row, struct model *model, const struct sample *sample)
{
	const struct vm_exit *exit = &sample->exit;
	g_autofree char *rip =
		exit->guest_rip ? g_strdup_printf("0x%" PRIx64, exit->guest_rip) : NULL;

	put_text(row, "name", model_reason_name(model, exit->reason));
	put_uint(row, "id", exit->reason);
	put_int(row, "time_ns", exit->time);
	put_uint(row, "duration_ns", exit->duration);
	put_text(row, "guest_rip", rip);
	put_vcpu(row, model, exit->vcpu);
	if (exit->spent)
		put_states(row, exit->spent, STATE_KVM);
	put_story(row, model->names, &sample->story);
}

static void gather(void *reason, void *list, void *all)
{
	g_ptr_array_extend(all, list, NULL, NULL);
}

static int longest_first(const void *left, const void *right)
{
	const struct vm_exit *a = &(*(struct sample *const *)left)->exit,
			     *b = &(*(struct sample *const *)right)->exit;

	return a->duration != b->duration ? COMPARE(b->duration, a->duration)
					  : COMPARE(a->time, b->time);
}

json_object *slowest_document(struct slowest *slowest)
{
	struct model *model = slowest->model;
	json_object *document = document_create(&model->loss), *rows = document_rows(document);
	g_autoptr(GPtrArray) all = g_ptr_array_new();

	put_period(document, model->begin, model->end);
	g_hash_table_foreach(slowest->lists, gather, all);
	gather(NULL, slowest->shared, all);
	g_ptr_array_sort(all, longest_first);
	for (unsigned int i = 0; i < all->len && json_object_array_length(rows) < slowest->limit;
	     i++) {
		const struct sample *sample = all->pdata[i];

		if (slowest->with_halts || !model_reason_is_halt(model, sample->exit.reason))
			put_sample(append_object(rows), model, sample);
	}
	return document;
}
