// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/backlog.h"

/* So many ids get a tally as they come. Each flush adds about as many as a report shows. */
#define DIRECT_IDS 2048
#define CHOSEN_IDS 4096
#define CAPACITY ((48 << 20) / sizeof(uint64_t))
#define NR_SLOTS (1 << 21)
#define SLOT_FULL UINT16_MAX

/* The bits of `has`, after one for each state. */
#define HAS_DURATION (1 << NR_STATES)
#define HAS_STATES (2 << NR_STATES)
#define HAS_RUNNABLE (4 << NR_STATES)
#define HAS_PART ((HAS_DURATION - 1) | HAS_RUNNABLE)

struct entry {
	struct tally_key key;
	uint64_t note : 48, has : 16;
	uint64_t duration;
	/* Its time in each state in `has`, or its time runnable. What that leaves is KVM's. */
	uint64_t parts[];
};

struct backlog {
	struct report *report;
	void (*counted)(struct tally *tally, uint64_t note);
	uint64_t *words; /* of entries; NULL until there are many ids */
	size_t used;
	/*
	 * By a hash of the id: how many entries there are, and whether an id may have a tally. Ids
	 * that share a slot share their fate, so a count is never split.
	 */
	uint16_t *counts;
	uint8_t *tallied; /* a bit for each */
	uint64_t most_dropped; /* how many exits of one id may have gone to "others" so far */
};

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
	g_free(backlog->words);
	g_free(backlog->counts);
	g_free(backlog->tallied);
	g_free(backlog);
}

static uint32_t slot_of(const struct tally_key *key)
{
	uint64_t mixed = (key->id + ((uint64_t)key->marks << 44)) * 0x9e3779b97f4a7c15ULL;

	return ((mixed ^ mixed >> 32) * 0x9e3779b97f4a7c15ULL >> 32) % NR_SLOTS;
}

static bool is_tallied(const struct backlog *backlog, uint32_t slot)
{
	return backlog->tallied[slot / 8] & 1 << slot % 8;
}

static void mark_tallied(struct backlog *backlog, uint32_t slot)
{
	backlog->tallied[slot / 8] |= 1 << slot % 8;
}

static void mark_tallies(struct backlog *backlog)
{
	const struct tally *tally;
	GHashTableIter iter;

	memset(backlog->tallied, 0, NR_SLOTS / 8);
	g_hash_table_iter_init(&iter, backlog->report->tallies);
	while (g_hash_table_iter_next(&iter, (void **)&tally, NULL))
		mark_tallied(backlog, slot_of(&tally->key));
}

static void count(struct backlog *backlog, const struct tally_key *key, const struct vm_exit *exit,
		  uint64_t note)
{
	struct tally *tally = report_count_key(backlog->report, key);

	tally_add_duration(tally, exit);
	if (backlog->counted && tally->key.access != ACCESS_OTHERS)
		backlog->counted(tally, note);
}

static void append(struct backlog *backlog, const struct tally_key *key, const struct vm_exit *exit,
		   uint64_t note)
{
	struct entry *entry = (void *)(backlog->words + backlog->used);
	unsigned int has = exit->timed ? HAS_DURATION : 0;
	uint64_t *part = entry->parts;

	if (exit->spent) {
		has |= HAS_STATES;
		for (int state = 0; state < NR_STATES; state++) {
			if (state != STATE_KVM && exit->spent[state]) {
				has |= 1 << state;
				*part++ = exit->spent[state];
			}
		}
	} else if (exit->runnable.known) {
		has |= HAS_RUNNABLE;
		*part++ = exit->runnable.value;
	}
	*entry = (struct entry){ *key, note, has, exit->duration };
	backlog->used = part - backlog->words;
}

static const struct entry *next_entry(const struct entry *entry)
{
	const uint64_t *part = entry->parts;

	for (unsigned int has = entry->has & HAS_PART; has; has &= has - 1)
		part++;
	return (const void *)part;
}

static void replay(struct backlog *backlog, const struct entry *entry, const struct tally_key *key)
{
	uint64_t spent[NR_STATES] = { [STATE_KVM] = entry->duration };
	const uint64_t *part = entry->parts;
	struct vm_exit exit;

	for (unsigned int states = entry->has & (HAS_DURATION - 1); states; states &= states - 1) {
		spent[__builtin_ctz(states)] = *part;
		spent[STATE_KVM] -= *part++;
	}
	/* These are all that tally_add_duration() reads. */
	exit.timed = entry->has & HAS_DURATION;
	exit.duration = entry->duration;
	exit.spent = entry->has & HAS_STATES ? spent : NULL;
	exit.runnable.known = entry->has & HAS_RUNNABLE;
	exit.runnable.value = exit.runnable.known ? *part : 0;
	count(backlog, key, &exit, entry->note);
}

/* Marks the CHOSEN_IDS fullest slots. Returns the highest count of those that it leaves. */
static unsigned int choose(struct backlog *backlog)
{
	g_autofree unsigned int *slots_with = g_new0(unsigned int, SLOT_FULL + 1);
	const struct entry *end = (const void *)(backlog->words + backlog->used);
	unsigned int least = SLOT_FULL, room = CHOSEN_IDS;
	uint16_t *counts = backlog->counts;

	for (const struct entry *e = (const void *)backlog->words; e < end; e = next_entry(e)) {
		uint16_t *counter = &counts[slot_of(&e->key)];

		*counter += *counter < SLOT_FULL;
	}
	for (uint32_t slot = 0; slot < NR_SLOTS; slot++)
		if (counts[slot])
			slots_with[counts[slot]]++;
	for (; least && slots_with[least] <= room; least--)
		room -= slots_with[least];
	for (uint32_t slot = 0; slot < NR_SLOTS; slot++) {
		if (counts[slot] > least) {
			mark_tallied(backlog, slot);
		} else if (room && least && counts[slot] == least) {
			mark_tallied(backlog, slot);
			room--;
		}
	}
	memset(counts, 0, NR_SLOTS * sizeof(*counts));
	return least;
}

void backlog_flush(struct backlog *backlog)
{
	struct report *report = backlog->report;
	const struct entry *end;
	unsigned int dropped;

	if (!backlog->used)
		return;
	end = (const void *)(backlog->words + backlog->used);
	dropped = choose(backlog);
	for (const struct entry *e = (const void *)backlog->words; e < end; e = next_entry(e)) {
		struct tally_key others = { .group = e->key.group, .access = ACCESS_OTHERS };

		replay(backlog, e, is_tallied(backlog, slot_of(&e->key)) ? &e->key : &others);
	}
	/* An id that was chosen now may have been dropped by each flush before. */
	report->most_set_aside += backlog->most_dropped;
	backlog->most_dropped = dropped;
	backlog->used = 0;
	mark_tallies(backlog);
}

void backlog_count(struct backlog *backlog, const struct vm_exit *exit, uint64_t id,
		   unsigned int marks, uint64_t note)
{
	struct tally_key key = report_key(backlog->report, exit->vcpu, id, ACCESS_NONE, marks);

	if (backlog->words && !is_tallied(backlog, slot_of(&key))) {
		append(backlog, &key, exit, note);
		if (backlog->used + sizeof(struct entry) / sizeof(uint64_t) + NR_STATES > CAPACITY)
			backlog_flush(backlog);
		return;
	}
	count(backlog, &key, exit, note);
	if (!backlog->words && g_hash_table_size(backlog->report->ids) >= DIRECT_IDS) {
		backlog->words = g_new(uint64_t, CAPACITY);
		backlog->counts = g_new0(uint16_t, NR_SLOTS);
		backlog->tallied = g_new(uint8_t, NR_SLOTS / 8);
		mark_tallies(backlog);
	}
}
