/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * For a report whose ids can run to millions. A tally takes a kilobyte or two, and most such ids
 * are too rare to be shown. So once there are many, the exits of new ids wait here in a few words
 * each, until it is known which ids are common. Those get tallies that are whole, and the rest is
 * "others".
 */
#ifndef LTTNG_KVM_ANALYSIS_BACKLOG_H
#define LTTNG_KVM_ANALYSIS_BACKLOG_H

#include "analysis/tally.h"

struct backlog;

/*
 * `counted` may be NULL. It is called for each exit that goes to a tally other than "others", at
 * once or later, with the `note` that came with the exit.
 */
struct backlog *backlog_create(struct report *report,
			       void (*counted)(struct tally *tally, uint64_t note));
void backlog_destroy(struct backlog *backlog);
/* Starts to load what backlog_count() will read. */
void backlog_prefetch(const struct backlog *backlog, uint64_t id, unsigned int marks);
/* report_count() and tally_add_duration() in one. */
void backlog_count(struct backlog *backlog, const struct vm_exit *exit, uint64_t id,
		   unsigned int marks, uint64_t note);
/* Call this after the last exit. */
void backlog_finish(struct backlog *backlog);

#endif
