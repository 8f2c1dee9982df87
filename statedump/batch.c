// SPDX-License-Identifier: GPL-2.0-only
#include "probes/lttng/gap.h"
#include "statedump/batch.h"

struct gap_note {
	const struct lkvm_batch *batch;
	const struct lkvm_event_type *type;
	int error;
};

/* A batch that is for every session, or has no room, becomes one NULL. */
void lkvm_batch_add(struct lkvm_batch *batch, const struct lttng_kernel_session *session)
{
	unsigned int i;

	for (i = 0; i < batch->nr_sessions; i++)
		if (!batch->sessions[i] || batch->sessions[i] == session)
			return;
	if (session && batch->nr_sessions < ARRAY_SIZE(batch->sessions))
		batch->sessions[batch->nr_sessions++] = session;
	else
		*batch = (struct lkvm_batch){ .nr_sessions = 1 };
}

void lkvm_batch_emit_row(const struct lkvm_batch *batch, const struct lkvm_event_type *type,
			 const union lkvm_row_value *values)
{
	unsigned int i;

	for (i = 0; i < batch->nr_sessions; i++)
		lkvm_writer_emit_row(type, batch->sessions[i], true, values);
}

static void lkvm_batch_tell_session(const struct lttng_kernel_session *session, void *argument)
{
	const struct gap_note *note = argument;

	if (lkvm_writer_records(note->type, session))
		lkvm_gap_note(note->type, session, note->error);
}

static void lkvm_batch_tell_sessions(void *argument)
{
	const struct gap_note *note = argument;
	unsigned int i;

	if (!note->batch->sessions[0])
		lkvm_writer_for_each_session(note->type, lkvm_batch_tell_session, argument);
	else
		for (i = 0; i < note->batch->nr_sessions; i++)
			lkvm_batch_tell_session(note->batch->sessions[i], argument);
}

void lkvm_batch_note_gap(const struct lkvm_batch *batch, const struct lkvm_event_type *type,
			 int error)
{
	struct gap_note note = { batch, type, error };

	if (error)
		lkvm_proxy_call_in_probe(lkvm_batch_tell_sessions, &note);
}
