// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/diff.h"

#include <math.h>

#include "analysis/rows.h"

enum {
	OLD,
	NEW,
	SIDES
};

static const char *const side_names[SIDES] = { "old", "new" };

static double per_second(json_object *row, const char *key, json_object *document)
{
	uint64_t ns = get_uint(document, "duration_ns");

	return ns ? (double)get_uint(row, key) * NS_PER_SECOND / (double)ns : 0;
}

static void put_change(json_object *out, const char *key, double old, double new)
{
	if (old > 0 && new >= 0)
		put_real(out, key, 100 * (new - old) / old);
	else
		put_text(out, key, NULL);
}

static void put_latency(json_object *out, const char *name, json_object *const rows[SIDES])
{
	g_autofree char *key = g_strconcat(name, "_ns", NULL);
	g_autofree char *change = g_strconcat(name, "_change", NULL);
	double values[SIDES];

	for (int side = OLD; side < SIDES; side++) {
		g_autofree char *sided = g_strconcat(side_names[side], "_", key, NULL);
		bool timed = get_uint(rows[side], "timed");

		values[side] = timed ? (double)get_uint(rows[side], key) : -1;
		json_object_object_add(
			out, sided,
			timed ? json_object_get(json_object_object_get(rows[side], key)) : NULL);
	}
	put_change(out, change, values[OLD], values[NEW]);
}

/* Either row may be NULL. */
static void put_pair(json_object *out, json_object *const rows[SIDES],
		     json_object *const documents[SIDES])
{
	json_object *any = rows[NEW] ? rows[NEW] : rows[OLD];
	double old_rate = per_second(rows[OLD], "count", documents[OLD]),
	       new_rate = per_second(rows[NEW], "count", documents[NEW]);

	put_text(out, "name", get_text(any, "name"));
	put_bool(out, "halt", get_uint(any, "halt"));
	put_uint(out, "old_count", get_uint(rows[OLD], "count"));
	put_uint(out, "new_count", get_uint(rows[NEW], "count"));
	put_real(out, "old_rate", old_rate);
	put_real(out, "new_rate", new_rate);
	put_change(out, "rate_change", old_rate, new_rate);
	put_uint(out, "old_load", (uint64_t)per_second(rows[OLD], "total_ns", documents[OLD]));
	put_uint(out, "new_load", (uint64_t)per_second(rows[NEW], "total_ns", documents[NEW]));
	put_latency(out, "mean", rows);
	put_latency(out, "p99", rows);
}

static double load_change(json_object *row)
{
	return fabs((double)get_uint(row, "new_load") - (double)get_uint(row, "old_load"));
}

static int by_load_change(const void *left, const void *right)
{
	json_object *a = *(json_object *const *)left, *b = *(json_object *const *)right;
	int order = COMPARE(get_uint(a, "halt"), get_uint(b, "halt"));

	if (!order)
		order = COMPARE(load_change(b), load_change(a));
	return order ? order : strcmp(get_text(a, "name"), get_text(b, "name"));
}

static void add_side(json_object *document, const char *name, json_object *side)
{
	static const char *const counts[] = { "events", "packets", "gaps", "damaged" };
	json_object *sum = json_object_object_get(document, "lost"),
		    *lost = json_object_object_get(side, "lost");
	json_object *ranges = json_object_object_get(lost, "ranges"),
		    *summary = json_object_new_object();

	json_object_object_add(document, name, summary);
	json_object_object_add(summary, "lost", json_object_get(lost));
	put_period(summary, (int64_t)get_uint(side, "begin_ns"), (int64_t)get_uint(side, "end_ns"));
	if (!ranges)
		return;
	for (size_t i = 0; i < G_N_ELEMENTS(counts); i++)
		put_uint(sum, counts[i], get_uint(sum, counts[i]) + get_uint(lost, counts[i]));
	if (!json_object_object_get(sum, "ranges"))
		put_array(sum, "ranges");
	for (size_t i = 0; i < json_object_array_length(ranges); i++)
		json_object_array_add(json_object_object_get(sum, "ranges"),
				      json_object_get(json_object_array_get_idx(ranges, i)));
}

json_object *diff_document(json_object *old, json_object *new)
{
	g_autoptr(GHashTable) unmatched = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) matched = g_hash_table_new(NULL, NULL);
	json_object *const documents[SIDES] = { old, new };
	json_object *old_rows = document_rows(old), *new_rows = document_rows(new), *document,
		    *rows;
	struct loss none;

	loss_init(&none);
	document = document_create(&none);
	loss_deinit(&none);
	rows = document_rows(document);
	for (int side = OLD; side < SIDES; side++)
		add_side(document, side_names[side], documents[side]);
	for (size_t i = 0; i < json_object_array_length(old_rows); i++)
		g_hash_table_insert(
			unmatched, (void *)get_text(json_object_array_get_idx(old_rows, i), "name"),
			json_object_array_get_idx(old_rows, i));
	for (size_t i = 0; i < json_object_array_length(new_rows); i++) {
		json_object *pair[SIDES] = { NULL, json_object_array_get_idx(new_rows, i) };

		g_hash_table_steal_extended(unmatched, get_text(pair[NEW], "name"), NULL,
					    (void **)&pair[OLD]);
		g_hash_table_add(matched, pair[OLD]);
		put_pair(append_object(rows), pair, documents);
	}
	for (size_t i = 0; i < json_object_array_length(old_rows); i++) {
		json_object *pair[SIDES] = { json_object_array_get_idx(old_rows, i), NULL };

		if (!g_hash_table_contains(matched, pair[OLD]))
			put_pair(append_object(rows), pair, documents);
	}
	json_object_array_sort(rows, by_load_change);
	return document;
}
