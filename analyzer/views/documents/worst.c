// SPDX-License-Identifier: GPL-2.0-only
/* The worst interrupt or wake-up of a report's row. */
#include <inttypes.h>

#include "output/table.h"
#include "views/documents/documents.h"

#define ROWS_SHOWN 3
#define TASKS_SHOWN 3

#define WORST(name) MEMBER(struct report_worst, name)
#define STATE(key, state) \
	MEMBER_AS(key, struct report_worst, spent[state]), KNOWN_IF(struct report_worst, has_states)

const struct column worst_members[] = {
	{ WORST(time_ns) },
	{ WORST(duration_ns) },
	VM_COLUMNS(struct report_worst),
	VCPU_COLUMNS(struct report_worst),
	{ WORST(cause) },
	{ STATE("guest_ns", STATE_GUEST) },
	{ STATE("kvm_ns", STATE_KVM) },
	{ STATE("vmm_ns", STATE_VMM) },
	{ STATE("asleep_ns", STATE_ASLEEP) },
	{ STATE("preempted_ns", STATE_PREEMPTED) },
	{ STATE("unknown_ns", STATE_UNKNOWN) },
	{ MEMBER_AS("throttled_ns", struct report_worst, waiting.throttled_ns) },
	{ ROWS_AS("preempted_by", struct report_worst, waiting.preempted_by, waited_for_members) },
	{},
};

static void write_parts(FILE *out, const struct report_worst *worst)
{
	const GArray *tasks = worst->waiting.preempted_by;
	const char *separator = "   ";

	for (int state = 0; worst->has_states && state < NR_STATES; state++) {
		if (!worst->spent[state])
			continue;
		fprintf(out, "%s%s %s", separator, state_names[state],
			duration_text(worst->spent[state]).text);
		if (state == STATE_PREEMPTED && worst->waiting.throttled_ns.value)
			fprintf(out, " (throttled %s)",
				duration_text(worst->waiting.throttled_ns.value).text);
		separator = ", ";
	}
	if (worst->has_states)
		fputc('\n', out);
	for (unsigned int i = 0; tasks && i < MIN(tasks->len, TASKS_SHOWN); i++) {
		const struct waited_for *task = row_at(tasks, i);

		fprintf(out, "   waited %s for %s", duration_text(task->ns).text, task->name);
		if (task->tid > 0)
			fprintf(out, " (tid %d)", task->tid);
		fputc('\n', out);
	}
}

static void write_one(FILE *out, const struct report_row *row, unsigned int rank)
{
	const struct report_worst *worst = &row->worst;

	fprintf(out, "%u. %s, %s%s%s\n   at %s", rank, row->name,
		duration_text(worst->duration_ns).text, worst->cause ? ": " : "",
		worst->cause ? worst->cause : "", time_text(worst->time_ns).text);
	if (worst->owner.pid.known)
		fprintf(out, ", VM %s (pid %" PRId64 ")", worst->owner.vm ? worst->owner.vm : "?",
			worst->owner.pid.value);
	if (worst->owner.vcpu.known)
		fprintf(out, ", vCPU %" PRId64, worst->owner.vcpu.value);
	fputc('\n', out);
	write_parts(out, worst);
}

static int worst_first(const void *left, const void *right)
{
	const struct report_row *const *a = left, *const *b = right;

	return COMPARE((*b)->worst.duration_ns, (*a)->worst.duration_ns);
}

void worst_write(FILE *out, const GArray *rows)
{
	g_autoptr(GPtrArray) ranked = g_ptr_array_new();

	for (unsigned int i = 0; i < rows->len; i++)
		if (((const struct report_row *)row_at(rows, i))->worst.duration_ns)
			g_ptr_array_add(ranked, (void *)row_at(rows, i));
	g_ptr_array_sort(ranked, worst_first);
	if (ranked->len)
		fputs("\nThe worst of the slowest rows:\n", out);
	for (unsigned int i = 0; i < MIN(ranked->len, ROWS_SHOWN); i++)
		write_one(out, ranked->pdata[i], i + 1);
}
