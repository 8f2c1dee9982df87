// SPDX-License-Identifier: GPL-2.0-only
/* Keeps a report's tallies, in bounded memory. */
#include "analysis/tally.h"

/* Past these, what is new goes to a row of "others". */
#define MAX_IDS 4096
#define MAX_TALLIES 262144

const char *const report_by_names[] = { "all", "vm", "vcpu", "host", NULL };
const char *const report_sort_names[] = { "count", "time", "min",  "mean", "p50",
					  "p99",   "max",  "name", NULL };

const char *access_name(enum access access)
{
	static const char *const names[ACCESS_OTHERS + 1] = {
		[ACCESS_READ] = "read",
		[ACCESS_WRITE] = "write",
		[ACCESS_HYPER_V] = "hyper-v",
	};

	return names[access];
}

static guint hash_key(const void *key)
{
	return tally_key_hash(key);
}

static gboolean equal_keys(const void *a, const void *b)
{
	return !memcmp(a, b, sizeof(struct tally_key));
}

static void free_tally(void *tally)
{
	histogram_clear(&((struct tally *)tally)->durations);
	g_free(tally);
}

static struct tally *add_tally(struct report *report, struct tally_key key)
{
	struct tally_key id = { .id = key.id, .access = key.access };
	bool known = g_hash_table_contains(report->ids, &id);
	struct tally *tally;

	if (g_hash_table_size(report->tallies) >= MAX_TALLIES ||
	    (!known && g_hash_table_size(report->ids) >= MAX_IDS))
		key = (struct tally_key){ .group = key.group, .access = ACCESS_OTHERS };
	else if (!known)
		g_hash_table_add(report->ids, g_memdup2(&id, sizeof(id)));
	tally = g_hash_table_lookup(report->tallies, &key);
	if (!tally) {
		tally = g_new0(struct tally, 1);
		tally->key = key;
		g_hash_table_add(report->tallies, tally);
	}
	return tally;
}

struct tally *report_find_tally(struct report *report, const struct tally_key *key)
{
	struct tally *tally = g_hash_table_lookup(report->tallies, key);

	return tally ? tally : add_tally(report, *key);
}

struct analysis *report_add(struct pass *pass, const struct report_options *options)
{
	const struct report_kind *kind = report_kinds[options->kind];
	struct report *report = pass_add(pass, &kind->type, sizeof(*report));

	report->kind = kind;
	report->options = *options;
	report->tallies = g_hash_table_new_full(hash_key, equal_keys, free_tally, NULL);
	report->ids = g_hash_table_new_full(hash_key, equal_keys, g_free, NULL);
	report->pending = g_array_new(false, true, sizeof(struct pending));
	kind->start(report);
	return &report->analysis;
}

void report_deinit(struct analysis *analysis)
{
	struct report *report = (struct report *)analysis;

	if (report->free_state)
		report->free_state(report->state);
	g_array_unref(report->pending);
	g_hash_table_unref(report->ids);
	g_hash_table_unref(report->tallies);
}

void report_reset(struct analysis *analysis)
{
	struct report *report = (struct report *)analysis;

	memset(report->cache, 0, sizeof(report->cache));
	g_array_set_size(report->pending, 0);
	g_hash_table_remove_all(report->ids);
	g_hash_table_remove_all(report->tallies);
}
