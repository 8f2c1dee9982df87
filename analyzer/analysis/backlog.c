// SPDX-License-Identifier: GPL-2.0-only
/* This runs for every exit, so it is written to miss the processor's caches as seldom as it can. */
#include "analysis/backlog.h"

#include "base/huge.h"

/* So many ids get a tally as they come. A flush adds the rest if they are few, or the commonest. */
#define DIRECT_IDS 1024
#define FEW_IDS 3072
#define COMMONEST_IDS 1024
/* Room for four million exits that KVM handled alone. */
#define CAPACITY ((64 << 20) / sizeof(uint32_t))
#define MAX_CONTEXTS 65536
#define CONTEXT_CACHE 1024
#define FILTER_BITS (1 << 17)
#define NR_SLOTS (1 << 21)

/* The bits of `has`, after one for each state. */
#define HAS_DURATION (1 << NR_STATES)
#define HAS_STATES (2 << NR_STATES)
#define HAS_RUNNABLE (4 << NR_STATES)

/* What many entries have in common. */
struct context {
	uint64_t note;
	uint64_t group : 32, marks : 16, has : 16;
	struct tally *others; /* of that group; NULL until a flush needs it */
};

struct entry {
	uint64_t id;
	uint32_t duration;
	uint16_t context, nr_parts;
	/* Its time in each state in `has`, or its time runnable. What that leaves is KVM's. */
	uint32_t parts[];
} __attribute__((packed, aligned(4)));

/* An id that may be among the commonest. */
struct candidate {
	struct tally_key key; /* with no group */
	uint64_t count;
	bool is_chosen;
};

struct backlog {
	struct report *report;
	void (*counted)(struct tally *tally, uint64_t note);
	uint32_t *words; /* of entries; NULL until there are many ids */
	size_t used;
	struct context *contexts;
	unsigned int nr_contexts;
	GHashTable *known; /* the same, as a set */
	uint16_t cache[CONTEXT_CACHE]; /* indexes into `contexts` */
	uint8_t filter[FILTER_BITS / 8]; /* by a hash of the id: whether it may have a tally */
	uint64_t most_dropped; /* how many exits of one id the flushes may have put in "others" */
	uint64_t reported; /* how much of that the report has been told */
};

#define for_each_entry(entry, backlog)                                           \
	for (const struct entry *entry = (const void *)(backlog)->words;         \
	     entry < (const struct entry *)((backlog)->words + (backlog)->used); \
	     entry = (const void *)(entry->parts + entry->nr_parts))

struct backlog *backlog_create(struct report *report,
			       void (*counted)(struct tally *tally, uint64_t note))
{
	struct backlog *backlog = g_new0(struct backlog, 1);

	backlog->report = report;
	backlog->counted = counted;
	return backlog;
}

void backlog_destroy(struct backlog *backlog)
{
	g_clear_pointer(&backlog->known, g_hash_table_unref);
	g_free(backlog->words);
	g_free(backlog->contexts);
	g_free(backlog);
}

static uint32_t hash_of(uint64_t id, uint64_t marks)
{
	uint64_t mixed = (id + (marks << 44)) * 0x9e3779b97f4a7c15ULL;

	return (mixed ^ mixed >> 32) * 0x9e3779b97f4a7c15ULL >> 32;
}

static guint hash_key(const void *key)
{
	return tally_key_hash(key);
}

static gboolean equal_keys(const void *a, const void *b)
{
	return !memcmp(a, b, sizeof(struct tally_key));
}

static void filter_add(uint8_t *filter, uint32_t hash)
{
	filter[hash % FILTER_BITS / 8] |= 1 << hash % 8;
}

static bool filter_has(const uint8_t *filter, uint32_t hash)
{
	return filter[hash % FILTER_BITS / 8] & 1 << hash % 8;
}

static void add_to_filter(struct backlog *backlog, const struct tally_key *key)
{
	filter_add(backlog->filter, hash_of(key->id, key->marks));
}

static void fill_filter(struct backlog *backlog)
{
	const struct tally *tally;
	GHashTableIter iter;

	memset(backlog->filter, 0, sizeof(backlog->filter));
	g_hash_table_iter_init(&iter, backlog->report->tallies);
	while (g_hash_table_iter_next(&iter, (void **)&tally, NULL))
		add_to_filter(backlog, &tally->key);
}

/* In any group. */
static inline bool has_tally(const struct backlog *backlog, uint64_t id, uint16_t marks)
{
	return filter_has(backlog->filter, hash_of(id, marks)) &&
	       g_hash_table_contains(backlog->report->ids,
				     &(struct tally_key){ .id = id, .marks = marks });
}

static void count(struct backlog *backlog, const struct tally_key *key, const struct vm_exit *exit,
		  uint64_t note)
{
	struct tally *tally = report_count_key(backlog->report, key);

	tally_add_duration(tally, exit);
	if (backlog->counted && tally->key.access != ACCESS_OTHERS)
		backlog->counted(tally, note);
}

static guint hash_context(const void *data)
{
	const struct context *context = data;

	return hash_of(context->note << 10 ^ context->has,
		       (uint64_t)context->group * 8191 + context->marks);
}

static gboolean equal_contexts(const void *left, const void *right)
{
	const struct context *a = left, *b = right;

	return a->note == b->note && a->group == b->group && a->marks == b->marks &&
	       a->has == b->has;
}

static inline uint16_t index_of(struct backlog *backlog, struct context context)
{
	uint16_t *cached = &backlog->cache[hash_context(&context) % CONTEXT_CACHE];
	struct context *known;

	if (*cached < backlog->nr_contexts && equal_contexts(&backlog->contexts[*cached], &context))
		return *cached;
	known = &backlog->contexts[backlog->nr_contexts];
	*known = context;
	known = g_hash_table_lookup(backlog->known, known) ?: known;
	if (known == &backlog->contexts[backlog->nr_contexts]) {
		backlog->nr_contexts++;
		g_hash_table_add(backlog->known, known);
	}
	*cached = known - backlog->contexts;
	return *cached;
}

static void append(struct backlog *backlog, const struct tally_key *key, const struct vm_exit *exit,
		   uint64_t note)
{
	struct entry *entry = (void *)(backlog->words + backlog->used);
	unsigned int has = exit->timed ? HAS_DURATION : 0, nr_parts = 0;

	if (exit->spent) {
		has |= HAS_STATES;
		for (int state = 0; state < NR_STATES; state++) {
			if (state != STATE_KVM && exit->spent[state]) {
				has |= 1 << state;
				entry->parts[nr_parts++] = exit->spent[state];
			}
		}
	} else if (exit->runnable.known) {
		has |= HAS_RUNNABLE;
		entry->parts[nr_parts++] = MIN(exit->runnable.value, UINT32_MAX);
	}
	entry->id = key->id;
	entry->duration = exit->duration;
	entry->context =
		index_of(backlog, (struct context){ note, key->group, key->marks, has, NULL });
	entry->nr_parts = nr_parts;
	backlog->used += sizeof(*entry) / sizeof(uint32_t) + nr_parts;
}

static void replay(struct backlog *backlog, const struct entry *entry, bool is_kept)
{
	struct context *context = &backlog->contexts[entry->context];
	uint64_t spent[NR_STATES] = { [STATE_KVM] = entry->duration };
	unsigned int states = context->has & (HAS_DURATION - 1);
	struct vm_exit exit;

	for (unsigned int i = 0; states; states &= states - 1, i++) {
		spent[__builtin_ctz(states)] = entry->parts[i];
		spent[STATE_KVM] -= entry->parts[i];
	}
	/* These are all that tally_add_duration() reads. */
	exit.timed = context->has & HAS_DURATION;
	exit.duration = entry->duration;
	exit.spent = context->has & HAS_STATES ? spent : NULL;
	exit.runnable.known = context->has & HAS_RUNNABLE;
	exit.runnable.value = exit.runnable.known ? entry->parts[0] : 0;
	if (is_kept) {
		struct tally_key key = { entry->id, context->group, ACCESS_NONE, context->marks };

		count(backlog, &key, &exit, context->note);
		return;
	}
	if (!context->others)
		context->others = report_others(backlog->report, context->group);
	context->others->count++;
	tally_add_duration(context->others, &exit);
}

static uint16_t marks_of(const struct backlog *backlog, const struct entry *entry)
{
	return backlog->contexts[entry->context].marks;
}

/*
 * Counts entries by a hash of their id, which gives an upper bound for each id with no table of
 * them. Leaves only the fullest slots above the count that it returns, and puts those in `filter`.
 */
static unsigned int find_fullest(const struct backlog *backlog, uint8_t *slots, uint8_t *filter)
{
	unsigned int slots_with[UINT8_MAX + 1] = {}, least = UINT8_MAX - 1, room = FEW_IDS;

	for_each_entry(entry, backlog) {
		uint8_t *slot = &slots[hash_of(entry->id, marks_of(backlog, entry)) % NR_SLOTS];

		*slot += *slot < UINT8_MAX;
	}
	for (uint32_t i = 0; i < NR_SLOTS; i++)
		slots_with[slots[i]]++;
	room -= MIN(room, slots_with[UINT8_MAX]);
	for (; least && slots_with[least] <= room; least--)
		room -= slots_with[least];
	for (uint32_t i = 0; i < NR_SLOTS; i++) {
		if (room && least && slots[i] == least) {
			slots[i]++;
			room--;
		}
		if (slots[i] > least)
			filter_add(filter, i);
	}
	return least;
}

static int commonest_first(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	return a->count != b->count ? COMPARE(b->count, a->count) : COMPARE(a->key.id, b->key.id);
}

static struct candidate *find_candidate(GHashTable *candidates, uint64_t id, uint16_t marks)
{
	return g_hash_table_lookup(candidates, &(struct tally_key){ .id = id, .marks = marks });
}

/* An id that gets a tally now may have lost exits to each flush before. */
static void admit(struct backlog *backlog, const struct tally_key *key)
{
	add_to_filter(backlog, key);
	backlog->report->most_set_aside += backlog->most_dropped - backlog->reported;
	backlog->reported = backlog->most_dropped;
}

/* Marks the commonest ids, and adds them to the filter. Returns the most that any other can have.
 */
static uint64_t choose(struct backlog *backlog, GHashTable *candidates)
{
	g_autofree uint8_t *slots = memset(huge_alloc(NR_SLOTS), 0, NR_SLOTS);
	g_autofree uint8_t *fullest = g_new0(uint8_t, FILTER_BITS / 8);
	unsigned int least = find_fullest(backlog, slots, fullest);
	g_autoptr(GList) all = NULL;
	const GList *next;

	for_each_entry(entry, backlog) {
		uint16_t marks = marks_of(backlog, entry);
		uint32_t hash = hash_of(entry->id, marks);
		struct candidate *candidate;

		if (!filter_has(fullest, hash) || slots[hash % NR_SLOTS] <= least)
			continue;
		candidate = find_candidate(candidates, entry->id, marks);
		if (!candidate) {
			candidate = g_new0(struct candidate, 1);
			candidate->key = (struct tally_key){ .id = entry->id, .marks = marks };
			g_hash_table_add(candidates, candidate);
		}
		candidate->count++;
	}
	all = g_list_sort(g_hash_table_get_keys(candidates), commonest_first);
	next = all;
	for (int i = 0; next && i < (least ? COMMONEST_IDS : FEW_IDS); i++, next = next->next) {
		struct candidate *candidate = next->data;

		/* No row is better than one that may lack most of its exits. */
		if (candidate->count <= backlog->most_dropped)
			break;
		candidate->is_chosen = true;
		admit(backlog, &candidate->key);
	}
	return MAX(least, next ? ((struct candidate *)next->data)->count : 0);
}

static bool is_kept(const struct backlog *backlog, GHashTable *candidates,
		    const struct entry *entry)
{
	uint16_t marks = marks_of(backlog, entry);
	const struct candidate *candidate;

	if (!filter_has(backlog->filter, hash_of(entry->id, marks)))
		return false;
	candidate = find_candidate(candidates, entry->id, marks);
	return (candidate && candidate->is_chosen) || has_tally(backlog, entry->id, marks);
}

static void flush(struct backlog *backlog)
{
	g_autoptr(GHashTable) candidates = NULL;
	uint64_t dropped;

	if (!backlog->used)
		return;
	candidates = g_hash_table_new_full(hash_key, equal_keys, g_free, NULL);
	dropped = choose(backlog, candidates);
	backlog->most_dropped += dropped;
	for_each_entry(entry, backlog)
		replay(backlog, entry, is_kept(backlog, candidates, entry));
	backlog->used = backlog->nr_contexts = 0;
	g_hash_table_remove_all(backlog->known);
	fill_filter(backlog);
}

void backlog_finish(struct backlog *backlog)
{
	flush(backlog);
	g_clear_pointer(&backlog->words, g_free);
}

static bool is_full(const struct backlog *backlog)
{
	return backlog->nr_contexts == MAX_CONTEXTS ||
	       backlog->used + sizeof(struct entry) / sizeof(uint32_t) + NR_STATES > CAPACITY;
}

void backlog_prefetch(const struct backlog *backlog, uint64_t id, unsigned int marks)
{
	__builtin_prefetch(&backlog->filter[hash_of(id, marks) % FILTER_BITS / 8]);
}

void backlog_count(struct backlog *backlog, const struct vm_exit *exit, uint64_t id,
		   unsigned int marks, uint64_t note)
{
	struct tally_key key = report_key(backlog->report, exit->vcpu, id, ACCESS_NONE, marks);

	if (!backlog->words) {
		count(backlog, &key, exit, note);
		if (g_hash_table_size(backlog->report->ids) < DIRECT_IDS)
			return;
		backlog->words = g_new(uint32_t, CAPACITY);
		backlog->contexts = g_new(struct context, MAX_CONTEXTS);
		backlog->known = g_hash_table_new(hash_context, equal_contexts);
		fill_filter(backlog);
	} else if (has_tally(backlog, id, marks)) {
		count(backlog, &key, exit, note);
	} else if (exit->duration > UINT32_MAX) {
		/* An exit of four seconds doesn't fit an entry, and deserves a row. */
		count(backlog, &key, exit, note);
		admit(backlog, &key);
	} else {
		append(backlog, &key, exit, note);
		if (is_full(backlog))
			flush(backlog);
	}
}
