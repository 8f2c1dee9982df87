// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/latencies.h"

#include <inttypes.h>

#include "base/text.h"

#define MAX_NOTES 65536

static guint hash_key(const void *key)
{
	return tally_key_hash(key);
}

static gboolean equal_keys(const void *a, const void *b)
{
	return !memcmp(a, b, sizeof(struct tally_key));
}

static void free_notes(void *notes)
{
	blame_unref(((struct tally_notes *)notes)->worst_parts.blame);
	g_free(notes);
}

GHashTable *notes_create(void)
{
	return g_hash_table_new_full(hash_key, equal_keys, free_notes, NULL);
}

struct tally_notes *notes_get(GHashTable *all, const struct tally *tally)
{
	struct tally_notes *notes = g_hash_table_lookup(all, &tally->key);

	if (notes || tally->key.access == ACCESS_OTHERS || g_hash_table_size(all) == MAX_NOTES)
		return notes;
	notes = g_new0(struct tally_notes, 1);
	notes->key = tally->key;
	g_hash_table_add(all, notes);
	return notes;
}

/* A new name takes over the count of the rarest, so that a common one that comes late is kept. */
void notes_add_sender(struct tally_notes *notes, const struct comm *comm)
{
	int found = 0;

	if (!notes || !comm->text[0])
		return;
	for (int i = 0; i < NR_SENDERS; i++) {
		if (!strcmp(notes->senders[i].comm.text, comm->text)) {
			found = i;
			break;
		}
		if (notes->senders[i].count < notes->senders[found].count)
			found = i;
	}
	notes->senders[found].comm = *comm;
	notes->senders[found].count++;
}

void notes_describe_senders(const struct tally_notes *notes, struct result *result,
			    struct report_row *row)
{
	row->has_cause = true;
	for (int i = 0; notes && i < NR_SENDERS; i++) {
		g_autofree char *name = text_safe(notes->senders[i].comm.text);

		if (notes->senders[i].count <= row->caused_count)
			continue;
		row->caused_count = notes->senders[i].count;
		row->caused_by = result_text(result, name);
	}
}

static void free_state(void *data)
{
	struct latencies *state = data;

	interrupts_destroy(state->interrupts);
	g_hash_table_unref(state->notes);
	g_free(state);
}

void latencies_start(struct report *report, const struct interrupt_observer *observer)
{
	struct latencies *state = g_new0(struct latencies, 1);

	state->interrupts = interrupts_follow(report->analysis.model, observer);
	state->notes = notes_create();
	report->state = state;
	report->free_state = free_state;
}

static void keep_worst(struct tally_notes *notes, const struct latency *latency)
{
	struct delay *parts = &notes->worst_parts;

	g_clear_pointer(&parts->blame, blame_unref);
	notes->worst = *latency;
	if (!latency->parts)
		return;
	memcpy(parts->spent, latency->parts->spent, sizeof(parts->spent));
	parts->blame = latency->parts->blame ? blame_ref(latency->parts->blame) : NULL;
	notes->worst.parts = parts;
}

struct tally_notes *latencies_count(struct report *report, uint64_t id,
				    const struct latency *latency)
{
	struct tally *tally = report_count(report, latency->vcpu, id, ACCESS_NONE, 0);
	struct tally_notes *notes = notes_get(((struct latencies *)report->state)->notes, tally);

	/* One with no parts is from a span, which shows only the time that it was runnable. */
	tally_add_duration(tally, &(struct vm_exit){
					  .timed = latency->timed,
					  .duration = latency->duration,
					  .spent = latency->parts ? latency->parts->spent : NULL,
					  .runnable = optional_uint(true, latency->duration),
				  });
	notes_add_sender(notes, &latency->sender);
	if (notes && latency->timed &&
	    (!notes->worst.timed || latency->duration > notes->worst.duration))
		keep_worst(notes, latency);
	return notes;
}

static const char *cause_of_wait(struct result *result, const struct report_worst *worst)
{
	const struct waiting *waiting = &worst->waiting;
	const struct waited_for *task = waiting->preempted_by && waiting->preempted_by->len
						? (void *)waiting->preempted_by->data
						: NULL;

	if (waiting->throttled_ns.value > (task ? task->ns : 0))
		return "throttled by its CPU quota";
	if (!task || task->tid < 0)
		return "waiting for a CPU";
	if (!task->tid)
		return "waiting for an idle CPU to wake up";
	if (task->pid.known && task->pid.value == worst->owner.pid.value)
		return result_printf(result, "waiting for its own VM's %s", task->name);
	return task->vm ? result_printf(result, "waiting for %s of VM %s", task->name, task->vm)
			: result_printf(result, "waiting for %s", task->name);
}

/* The largest part, in a few words. NULL if the trace can't tell. */
static const char *cause_of(struct result *result, const struct model *model,
			    const struct report_worst *worst)
{
	static const char *const causes[NR_STATES] = {
		[STATE_GUEST] = "the guest had interrupts off, or was serving another",
		[STATE_KVM] = "in KVM",
		[STATE_VMM] = "in the VMM",
		[STATE_ASLEEP] = "its thread was blocked or stopped",
	};
	enum vcpu_state largest = STATE_UNKNOWN;

	if (!worst->has_states)
		return worst->duration_ns ? "waiting for a CPU" : NULL;
	for (int state = 0; state < NR_STATES; state++)
		largest = worst->spent[state] > worst->spent[largest] ? state : (int)largest;
	if (largest == STATE_PREEMPTED)
		return cause_of_wait(result, worst);
	return model_has_event(model, "sched_switch") ? causes[largest] : NULL;
}

static struct report_worst describe_worst(struct result *result, struct model *model,
					  const struct latency *latency, struct doubts *doubts)
{
	struct report_worst worst = {
		.time_ns = latency->time,
		.duration_ns = latency->duration,
		.owner = owner_of_vcpu(result, model, latency->vcpu),
		.has_states = latency->parts,
	};

	if (latency->parts)
		memcpy(worst.spent, latency->parts->spent, sizeof(worst.spent));
	if (latency->parts && model_has_event(model, "sched_switch"))
		worst.waiting = waiting_describe(result, model, latency->vcpu,
						 latency->parts->blame, latency->duration, doubts);
	worst.cause = cause_of(result, model, &worst);
	worst.has_states &= model_has_event(model, "sched_switch");
	return worst;
}

/* Only the worst of all is reason enough for a warning of what its blame leaves in doubt. */
static void warn_of_doubts(const struct report *report)
{
	const struct latencies *state = report->state;
	const struct tally_notes *notes, *worst = NULL;
	struct doubts doubts = {};
	struct result *scratch;
	GHashTableIter iter;

	g_hash_table_iter_init(&iter, state->notes);
	while (g_hash_table_iter_next(&iter, (void **)&notes, NULL))
		if (notes->worst.timed && (!worst || notes->worst.duration > worst->worst.duration))
			worst = notes;
	if (!worst)
		return;
	scratch = result_create(sizeof(*scratch), 1, NULL);
	describe_worst(scratch, report->analysis.model, &worst->worst, &doubts);
	doubts_warn(&doubts);
	result_destroy(scratch);
}

bool latencies_check(const struct report *report, GError **err)
{
	const struct latencies *state = report->state;

	if (!model_require_guests(report->analysis.model, err))
		return false;
	interrupts_finish(state->interrupts);
	if (state->no_vcpu)
		warning("%" PRIu64
			" interrupts are in no row, as the trace shows their VM but not their vCPU. '--by vm' counts them",
			state->no_vcpu);
	warn_of_doubts(report);
	return true;
}

void latencies_describe(struct report *report, const struct tally_key *key, struct result *result,
			struct report_row *row)
{
	const struct tally_notes *notes =
		g_hash_table_lookup(((struct latencies *)report->state)->notes, key);
	const struct tally *tally = g_hash_table_lookup(report->tallies, key);
	uint64_t in_guest = tally ? tally->spent[STATE_GUEST] : 0;
	struct doubts doubts = {};

	row->is_latency = true;
	row->guest_ns += in_guest;
	row->unknown_ns.value -= MIN(in_guest, row->unknown_ns.value);
	notes_describe_senders(notes, result, row);
	if (!notes)
		return;
	row->coalesced += notes->coalesced;
	if (!notes->worst.timed ||
	    (row->has_worst && notes->worst.duration <= row->worst.duration_ns))
		return;
	row->has_worst = true;
	row->worst = describe_worst(result, report->analysis.model, &notes->worst, &doubts);
	doubts_forget(&doubts);
}
