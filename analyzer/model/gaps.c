// SPDX-License-Identifier: GPL-2.0-only
/* Times in which the module says that it could not record an event. */
#include "model/private.h"

#define MAX_OPEN_GAPS 65536

static void close_gap(struct model *model, struct loss_range *gap, int64_t now)
{
	gap->end = MAX(now, gap->begin);
	model->private->nr_blinding_gaps -= !gap->harmless;
	model->loss.gaps--;
	loss_add(&model->loss, gap);
}

void on_gap(struct model *model, const struct binding *b, const struct event *event,
	    struct thread *thread)
{
	struct model_private *p = model->private;
	g_autofree char *name = event_text(event, b->arguments[0]);
	int cpu = (int)event_integer(event, b->arguments[1]),
	    error = (int)event_integer(event, b->arguments[2]);
	g_autofree char *key = g_strdup_printf("%s/%d", name, cpu);
	struct loss_range *gap = g_hash_table_lookup(p->gaps, key);
	const char *kvm_name = event_class_kvm_name(&(struct event_class){ .name = name });

	if (gap && !error) {
		close_gap(model, gap, event->time);
		g_hash_table_remove(p->gaps, key);
	}
	if (gap || !error || g_hash_table_size(p->gaps) == MAX_OPEN_GAPS)
		return;
	if (!model->loss.gaps && !p->quiet)
		warning("%s could not be recorded on %s CPU: %s", name,
			cpu == SCHEMA_GAP_ALL_CPUS ? "any" : "one", g_strerror((int)(0u - error)));
	gap = g_new(struct loss_range, 1);
	*gap = (struct loss_range){
		.kind = LOSS_GAP,
		.begin = event->time,
		.count = 1,
		.harmless = g_strcmp0(kvm_name, "entry") && g_strcmp0(kvm_name, "exit"),
	};
	p->nr_blinding_gaps += !gap->harmless;
	/* Counted while it is open, for a view that is live. */
	model->loss.gaps++;
	g_hash_table_insert(p->gaps, g_steal_pointer(&key), gap);
}

static gboolean close_at_end(void *key, void *gap, void *model)
{
	close_gap(model, gap, ((struct model *)model)->private->trace_end);
	return true;
}

void gaps_finish(struct model *model)
{
	g_hash_table_foreach_remove(model->private->gaps, close_at_end, model);
}
