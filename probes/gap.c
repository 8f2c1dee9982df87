// SPDX-License-Identifier: GPL-2.0-only
#include <linux/spinlock.h>

#include "fault.h"
#include "probes/gap.h"
#include "probes/writer.h"

#define NR_DEPENDENTS 2

struct gaps {
	struct list_head node;
	const struct event_type *types[NR_DEPENDENTS];
	unsigned int nr_open;
	unsigned long audience; /* when its gaps were last written */
	int errors[]; /* by CPU + 1 */
};

struct change {
	struct gaps *gaps;
	const struct event_type *type;
	int cpu;
	int error;
};

static struct event_type *row_type;
static LIST_HEAD(sources);
/* Guards the list and the errors. Held while writing, so that rows are in the order of changes. */
static DEFINE_RAW_SPINLOCK(lock);

static void write_row(const struct lttng_kernel_session *session, void *argument)
{
	const struct change *change = argument;
	const union row_value row[] = {
		{ .text = change->type->name },
		{ .number = change->cpu },
		{ .number = change->error },
	};

	writer_emit_row(row_type, session, session == WRITER_NO_SESSION, row);
}

static bool has_gap(const struct event_type *type, int cpu)
{
	const struct gaps *gaps;

	list_for_each_entry(gaps, &sources, node)
		if (gaps->errors[cpu + 1] && (gaps->types[0] == type || gaps->types[1] == type))
			return true;
	return false;
}

/* Changes whenever somebody starts or stops listening to this source, or to gaps. */
static unsigned long audience_of(const struct gaps *gaps)
{
	unsigned long audience = (unsigned long)outlet_listeners(&row_type->outlet);
	unsigned int i;

	for (i = 0; i < NR_DEPENDENTS && gaps->types[i]; i++)
		audience = 31 * audience + (unsigned long)outlet_listeners(&gaps->types[i]->outlet);
	return audience;
}

static void apply(void *argument)
{
	struct change *change = argument;
	struct gaps *gaps = change->gaps;
	unsigned long flags;
	unsigned int i;

	raw_spin_lock_irqsave(&lock, flags);
	if (!gaps->nr_open)
		gaps->audience = audience_of(gaps);
	gaps->nr_open += !!change->error - !!gaps->errors[change->cpu + 1];
	WRITE_ONCE(gaps->errors[change->cpu + 1], change->error);
	for (i = 0; i < NR_DEPENDENTS && gaps->types[i]; i++) {
		change->type = gaps->types[i];
		/* Spans have several sources, and their gap closes with the last. */
		if (!writer_records(change->type, NULL) ||
		    (!change->error && has_gap(change->type, change->cpu)))
			continue;
		writer_for_each_session(change->type, write_row, change);
		write_row(WRITER_NO_SESSION, change);
	}
	raw_spin_unlock_irqrestore(&lock, flags);
}

void gap_set(struct gaps *gaps, int cpu, int error)
{
	struct change change = { .gaps = gaps, .cpu = cpu, .error = error };

	if (READ_ONCE(gaps->errors[cpu + 1]) == error)
		return;
	/* A CPU that comes online opens a brief gap in every event, which needs no log line. */
	if (error && error != -ENODEV)
		pr_warn_ratelimited("%s can't be recorded on CPU %d (-1 is any): error %d\n",
				    gaps->types[0]->name, cpu, error);
	outlet_call(apply, &change);
}

/* For `change`'s source and type. Called with the lock held. */
static void write_open_gaps(const struct lttng_kernel_session *session, void *argument)
{
	struct change *change = argument;

	for (change->cpu = SCHEMA_GAP_ALL_CPUS; change->cpu < (int)nr_cpu_ids; change->cpu++) {
		change->error = change->gaps->errors[change->cpu + 1];
		if (change->error)
			write_row(session, change);
	}
}

/* To `session`, or if that is NULL, to all who record a source whose audience has changed. */
static void repeat(void *session)
{
	struct change change;
	unsigned long flags;
	unsigned int i;

	raw_spin_lock_irqsave(&lock, flags);
	list_for_each_entry(change.gaps, &sources, node) {
		unsigned long audience = audience_of(change.gaps);

		if (!change.gaps->nr_open || (!session && audience == change.gaps->audience))
			continue;
		if (!session)
			change.gaps->audience = audience;
		for (i = 0; i < NR_DEPENDENTS && change.gaps->types[i]; i++) {
			change.type = change.gaps->types[i];
			if (!session)
				writer_for_each_session(change.type, write_open_gaps, &change);
			else if (writer_records(change.type, session))
				write_open_gaps(session, &change);
		}
	}
	raw_spin_unlock_irqrestore(&lock, flags);
}

void gap_dump(struct lttng_kernel_session *session)
{
	repeat(session);
}

void gap_tell_newcomers(void)
{
	outlet_call(repeat, NULL);
}

void gap_note(const struct event_type *type, const struct lttng_kernel_session *session, int error)
{
	struct change change = { .type = type, .cpu = SCHEMA_GAP_ALL_CPUS, .error = error };

	write_row(session, &change);
	change.error = 0;
	write_row(session, &change);
}

struct gaps *gaps_create(const struct event_type *type, const struct event_type *also)
{
	struct gaps *gaps =
		fallible(NULL, kzalloc(struct_size(gaps, errors, nr_cpu_ids + 1), GFP_KERNEL));

	if (!gaps)
		return NULL;
	gaps->types[0] = type;
	gaps->types[1] = also;
	raw_spin_lock_irq(&lock);
	list_add_tail(&gaps->node, &sources);
	raw_spin_unlock_irq(&lock);
	return gaps;
}

void gaps_destroy(struct gaps *gaps)
{
	if (!gaps)
		return;
	raw_spin_lock_irq(&lock);
	list_del(&gaps->node);
	raw_spin_unlock_irq(&lock);
	kfree(gaps);
}

int gap_init(void)
{
	static const struct field_spec fields[] = {
		STRING_FIELD("event"),
		INTEGER_FIELD("cpu", s32),
		INTEGER_FIELD("error", s32),
	};

	row_type = event_type_create(SCHEMA_EVENT_GAP, fields, ARRAY_SIZE(fields));
	return PTR_ERR_OR_ZERO(row_type);
}

void gap_exit(void)
{
	event_type_destroy(row_type);
}
