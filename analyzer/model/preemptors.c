// SPDX-License-Identifier: GPL-2.0-only
/* Which tasks had the CPU while a vCPU waited for it. */
#include "base/text.h"
#include "model/private.h"

#define MAX_PREEMPTORS 64
#define OTHERS (-1)

static void free_preemptor(void *preemptor)
{
	g_free(((struct preemptor *)preemptor)->name);
	g_free(preemptor);
}

static struct preemptor *preemptor_get(GHashTable *table, int32_t tid, const char *name)
{
	struct preemptor *preemptor = g_hash_table_lookup(table, GINT_TO_POINTER(tid));

	if (!preemptor) {
		preemptor = g_new(struct preemptor, 1);
		*preemptor = (struct preemptor){ .tid = tid, .name = text_safe(name) };
		g_hash_table_insert(table, GINT_TO_POINTER(tid), preemptor);
	}
	return preemptor;
}

/* Makes room by adding the smallest to "others", so that a big one that comes late is named. */
static void evict_preemptor(GHashTable *table)
{
	struct preemptor *others = preemptor_get(table, OTHERS, "others"), *least = NULL, *each;
	GHashTableIter iter;

	g_hash_table_iter_init(&iter, table);
	while (g_hash_table_iter_next(&iter, NULL, (void **)&each))
		if (each != others && (!least || each->ns < least->ns))
			least = each;
	if (least) {
		others->ns += least->ns;
		g_hash_table_remove(table, GINT_TO_POINTER(least->tid));
	}
}

void preemptors_add(struct vcpu *vcpu, const struct cpu *cpu, uint64_t ns)
{
	bool known = cpu && cpu->known;
	int32_t tid = known ? cpu->tid : OTHERS;

	if (!vcpu->preemptors)
		vcpu->preemptors = g_hash_table_new_full(NULL, NULL, NULL, free_preemptor);
	if (g_hash_table_size(vcpu->preemptors) >= MAX_PREEMPTORS &&
	    !g_hash_table_contains(vcpu->preemptors, GINT_TO_POINTER(tid)))
		evict_preemptor(vcpu->preemptors);
	preemptor_get(vcpu->preemptors, tid,
		      !known ? "others"
		      : tid  ? cpu->comm.text
			     : "idle")
		->ns += ns;
}
