// SPDX-License-Identifier: GPL-2.0-only
#include <linux/bitmap.h>
#include <linux/spinlock.h>

#include "probes/lttng/armed.h"
#include "probes/lttng/writer.h"

#define MAX_SESSIONS 128

/* What a tracing session has been told. The bitmaps in this file go by a type's proxy. */
struct told {
	const struct lttng_kernel_session *session; /* compared, and never followed */
	bool is_listening;
	DECLARE_BITMAP(armed, LKVM_NR_PROXIES);
};

static struct lkvm_event_type *lkvm_armed_row_type;
static DECLARE_BITMAP(lkvm_armed_types, LKVM_NR_PROXIES);
static struct told lkvm_armed_told[MAX_SESSIONS];
/*
 * Guards those two, and is held while writing. A tracing session that is starting has listeners
 * before it takes records, so a row for it can be dropped. Its statedump comes once it takes them,
 * and repeats every row. The lock makes sure that one of the two sees the event as armed.
 */
static DEFINE_RAW_SPINLOCK(lkvm_armed_lock);

/* Finds or makes the entry of `session`. NULL if there is no room. */
static struct told *lkvm_armed_told_of(const struct lttng_kernel_session *session)
{
	struct told *told, *unused = NULL;

	lockdep_assert_held(&lkvm_armed_lock);
	for (told = lkvm_armed_told; told < lkvm_armed_told + MAX_SESSIONS; told++) {
		if (told->session == session)
			return told;
		if (!told->session && !unused)
			unused = told;
	}
	if (unused)
		*unused = (struct told){ .session = session };
	return unused;
}

static bool lkvm_armed_gets_hits(const struct told *told, const struct lkvm_event_type *type)
{
	return test_bit(type->proxy.index, lkvm_armed_types) &&
	       lkvm_writer_records(type, told->session);
}

static void lkvm_armed_tell(struct told *told, const struct lkvm_event_type *type)
{
	unsigned int index = type->proxy.index;
	bool gets_hits = lkvm_armed_gets_hits(told, type);
	const union lkvm_row_value row[] = { { .text = type->name }, { .number = gets_hits } };

	if (gets_hits == test_bit(index, told->armed))
		return;
	__assign_bit(index, told->armed, gets_hits);
	lkvm_writer_emit_row(lkvm_armed_row_type, told->session, false, row);
}

/* The list of types doesn't change while a session listens to one of them. */
static void lkvm_armed_tell_all(struct told *told)
{
	const struct lkvm_event_type *type;

	list_for_each_entry(type, &lkvm_event_types, node)
		lkvm_armed_tell(told, type);
}

/* A session for which there is no room is still told that an event is armed. */
static void lkvm_armed_tell_change(const struct lttng_kernel_session *session, void *type)
{
	struct told spare = { .session = session };

	lkvm_armed_tell(lkvm_armed_told_of(session) ?: &spare, type);
}

static void lkvm_armed_flip(void *argument)
{
	const struct lkvm_event_type *type = argument;

	raw_spin_lock(&lkvm_armed_lock);
	__change_bit(type->proxy.index, lkvm_armed_types);
	lkvm_writer_for_each_session(lkvm_armed_row_type, lkvm_armed_tell_change, argument);
	raw_spin_unlock(&lkvm_armed_lock);
}

void lkvm_armed_set(const struct lkvm_event_type *type, bool is_armed)
{
	if (is_armed != test_bit(type->proxy.index, lkvm_armed_types))
		lkvm_proxy_call_in_probe(lkvm_armed_flip, (void *)type);
}

static void lkvm_armed_update_session(const struct lttng_kernel_session *session, void *unused)
{
	struct told *told = lkvm_armed_told_of(session);

	if (!told)
		return;
	told->is_listening = true;
	lkvm_armed_tell_all(told);
}

static void lkvm_armed_update_sessions(void *unused)
{
	struct told *told;

	raw_spin_lock(&lkvm_armed_lock);
	lkvm_writer_for_each_session(lkvm_armed_row_type, lkvm_armed_update_session, NULL);
	for (told = lkvm_armed_told; told < lkvm_armed_told + MAX_SESSIONS; told++) {
		if (!told->is_listening)
			told->session = NULL;
		told->is_listening = false;
	}
	raw_spin_unlock(&lkvm_armed_lock);
}

void lkvm_armed_update(void)
{
	lkvm_proxy_call_in_probe(lkvm_armed_update_sessions, NULL);
}

/* The others stay: those are events that it has just lost, and they still need their 0. */
static void lkvm_armed_forget_current(struct told *told)
{
	const struct lkvm_event_type *type;

	list_for_each_entry(type, &lkvm_event_types, node)
		if (lkvm_armed_gets_hits(told, type))
			__clear_bit(type->proxy.index, told->armed);
}

void lkvm_armed_dump(const struct lttng_kernel_session *session)
{
	struct told spare = { .session = session }, *told;

	raw_spin_lock(&lkvm_armed_lock);
	if (lkvm_writer_records(lkvm_armed_row_type, session)) {
		told = lkvm_armed_told_of(session) ?: &spare;
		lkvm_armed_forget_current(told);
		lkvm_armed_tell_all(told);
	}
	raw_spin_unlock(&lkvm_armed_lock);
}

int lkvm_armed_init(const char *name)
{
	static const struct lkvm_field_spec fields[] = {
		LKVM_STRING_FIELD("event"),
		LKVM_INTEGER_FIELD("armed", u8),
	};

	lkvm_armed_row_type = lkvm_event_type_create(name, fields, ARRAY_SIZE(fields));
	return PTR_ERR_OR_ZERO(lkvm_armed_row_type);
}

void lkvm_armed_exit(void)
{
	lkvm_event_type_destroy(lkvm_armed_row_type);
}
