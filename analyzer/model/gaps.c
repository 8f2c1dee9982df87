// SPDX-License-Identifier: GPL-2.0-only
/* Times in which the module says that it could not record an event. */
#include "model/private.h"

#define MAX_OPEN_GAPS 65536

static void close_gap(struct model *model, struct loss_range *gap, int64_t now)
{
	gap->end = MAX(now, gap->begin);
	model->private->nr_timing_gaps -= !gap->harmless;
	model->loss.gaps--;
	loss_add(&model->loss, gap);
}

struct gap_fields {
	const struct field *event, *cpu, *error;
};

/* An error opens a gap for that event and CPU, and an error of 0 closes it. */
static void on_gap(struct model *model, const void *fields, const struct event *event,
		   struct thread *thread)
{
	const struct gap_fields *f = fields;
	struct model_private *p = model->private;
	g_autofree char *name = event_text(event, f->event);
	int cpu = (int)event_integer(event, f->cpu), error = (int)event_integer(event, f->error);
	g_autofree char *key = g_strdup_printf("%s/%d", name, cpu);
	struct loss_range *gap = g_hash_table_lookup(p->gaps, key);
	const char *short_name = event_short_name(name);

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
		.harmless = g_strcmp0(short_name, "entry") && g_strcmp0(short_name, "exit"),
	};
	p->nr_timing_gaps += !gap->harmless;
	/* `top` must show a gap that is still open. close_gap() keeps it from counting twice. */
	model->loss.gaps++;
	g_hash_table_insert(p->gaps, g_steal_pointer(&key), gap);
}

const struct handler gap_handler = {
	.spec = {
		.name = SCHEMA_EVENT_GAP,
		EVENT_FIELDS(struct gap_fields,
			     TEXT_FIELD(struct gap_fields, event),
			     INTEGER_FIELD(struct gap_fields, cpu),
			     INTEGER_FIELD(struct gap_fields, error)),
	},
	.handle = on_gap,
};

static gboolean close_at_end(void *key, void *gap, void *model)
{
	close_gap(model, gap, ((struct model *)model)->private->trace_end);
	return true;
}

void gaps_finish(struct model *model)
{
	g_hash_table_foreach_remove(model->private->gaps, close_at_end, model);
}
