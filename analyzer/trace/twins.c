// SPDX-License-Identifier: GPL-2.0-only
#include "trace/twins.h"

#include "base/times.h"

/* An interrupt can come between two copies and fire the same event, so keep more than one hit. */
#define NR_RECENT 4
/* Copies are written within microseconds, unless the host is itself a VM and loses its CPU. */
#define MAX_COPY_DELAY NS_PER_SECOND
#define MAX_TWINS 64

struct hit {
	uint64_t digest;
	uint64_t classes; /* the `twin_bit` of each that has recorded it */
	int64_t time;
};

struct twins {
	struct event_class *first;
	unsigned int nr_classes;
	bool all_have_tid;
	GHashTable *recent; /* CPU -> struct hit[NR_RECENT], latest first */
};

static void free_twins(void *twins)
{
	g_hash_table_unref(((struct twins *)twins)->recent);
	g_free(twins);
}

GHashTable *twins_table_create(void)
{
	return g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_twins);
}

static const struct field *tid_context(const struct event_class *class)
{
	return event_class_context(class, "tid", FIELD_INTEGER);
}

void twins_add_class(GHashTable *table, struct event_class *class)
{
	struct twins *twins = g_hash_table_lookup(table, class->name);

	class->twins = twins;
	if (twins) {
		twins->first->twins = twins;
	} else {
		twins = g_new(struct twins, 1);
		*twins = (struct twins){
			.first = class,
			.all_have_tid = true,
			.recent = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		};
		g_hash_table_insert(table, (void *)class->name, twins);
	}
	class->twin_bit = 1ULL << twins->nr_classes++ % MAX_TWINS;
	twins->all_have_tid &= !!tid_context(class);
}

static uint64_t mix(uint64_t digest, uint64_t value)
{
	digest = (digest ^ value) * 0x9e3779b97f4a7c15ULL;
	return digest ^ digest >> 32;
}

/* A stock probe's payload doesn't say who fired it, so the thread is added if that is known. */
static uint64_t digest_of(const struct event *event)
{
	const struct event_class *class = event->class;
	uint64_t digest = 1;

	for (unsigned int i = 0; i < class->nr_fields; i++) {
		const struct field *field = &class->fields[i];
		uint64_t value;

		if (field->scope != SCOPE_PAYLOAD || field->kind == FIELD_OTHER)
			continue;
		value = event_integer(event, field);
		digest = mix(digest, value);
		for (uint64_t at = 0; field->kind == FIELD_TEXT && at < value; at++)
			digest = mix(digest, ((const uint8_t *)event->values[i].data)[at]);
		for (uint64_t at = 0; field->kind == FIELD_ARRAY && at < value; at++)
			digest = mix(digest, ((const uint64_t *)event->values[i].data)[at]);
	}
	return class->twins->all_have_tid ? mix(digest, event_integer(event, tid_context(class)))
					  : digest;
}

bool twins_is_copy(const struct event *event)
{
	const struct hit hit = { digest_of(event), event->class->twin_bit, event->time };
	GHashTable *by_cpu = event->class->twins->recent;
	void *cpu = GINT_TO_POINTER((uint16_t)event->cpu);
	struct hit *recent = g_hash_table_lookup(by_cpu, cpu);

	if (!recent) {
		recent = g_new0(struct hit, NR_RECENT);
		g_hash_table_insert(by_cpu, cpu, recent);
	}
	for (int i = 0; i < NR_RECENT && recent[i].classes; i++) {
		if (recent[i].digest != hit.digest)
			continue;
		if (recent[i].classes & hit.classes || hit.time - recent[i].time > MAX_COPY_DELAY)
			break;
		recent[i].classes |= hit.classes;
		return true;
	}
	memmove(recent + 1, recent, (NR_RECENT - 1) * sizeof(*recent));
	recent[0] = hit;
	return false;
}
