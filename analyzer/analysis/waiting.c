// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/waiting.h"

#include "base/text.h"

#define NO_ONE_TASK (-1)
#define VMS_NAMED 8
/* Every recording of a throttled VM ends in a short wait that its cgroup has yet to count. */
#define UNDECIDED_PERCENT 5

static int by_time_taken(const void *left, const void *right)
{
	const struct waited_for *a = left, *b = right;

	return a->ns != b->ns ? COMPARE(b->ns, a->ns) : COMPARE(a->tid, b->tid);
}

static void add_nobody(GArray *tasks, int32_t tid, const char *name, uint64_t ns)
{
	if (ns)
		g_array_append_vals(tasks,
				    &(struct waited_for){ .tid = tid, .name = name, .ns = ns }, 1);
}

static void add_task(struct result *result, struct model *model, GArray *tasks,
		     const struct preemptor *preemptor)
{
	int32_t pid = preemptor->pid ? preemptor->pid : model_pid_of(model, preemptor->tid);
	g_autofree char *name = text_safe(preemptor->comm.text);
	struct waited_for task = {
		.tid = preemptor->tid,
		.pid = optional_int(pid, pid),
		.name = result_text(result, name),
		.vm = result_text(result,
				  model_is_vm(model, pid) ? model_vm_name(model, pid) : NULL),
		.ns = preemptor->ns,
	};

	g_array_append_val(tasks, task);
}

static void doubt(GArray **pids, bool applies, int32_t pid)
{
	if (applies && (!*pids || (*pids)->len <= VMS_NAMED))
		ids_add(pids, pid);
}

struct waiting waiting_describe(struct result *result, struct model *model, const struct vcpu *vcpu,
				const struct blame *blame, uint64_t total_ns, struct doubts *doubts)
{
	enum quota quota = model_vm_quota(model, vcpu->pid);
	GArray *tasks = result_array(result, sizeof(struct waited_for));
	uint64_t idle, inferred, unknown;
	bool unchecked;

	if (!blame)
		return (struct waiting){ optional_uint(model_has_event(model, "sched_switch"), 0),
					 tasks };
	inferred = quota == QUOTA_NONE ? 0 : blame->long_idle;
	idle = blame->long_idle - inferred;
	unknown = blame->misplaced + blame->unwatched + blame->undecided;
	unchecked = quota != QUOTA_NONE && blame->unchecked;
	for (unsigned int i = 0; i < blame->preemptors->len; i++) {
		const struct preemptor *each =
			&g_array_index(blame->preemptors, struct preemptor, i);

		if (each->tid)
			add_task(result, model, tasks, each);
		else
			idle += each->ns;
	}
	add_nobody(tasks, 0, "idle", idle);
	add_nobody(tasks, NO_ONE_TASK, "others", blame->others);
	add_nobody(tasks, NO_ONE_TASK, "unknown", unknown);
	g_array_sort(tasks, by_time_taken);

	doubt(&doubts->unchecked, unchecked, vcpu->pid);
	doubt(&doubts->inferred, inferred && quota == QUOTA_UNKNOWN, vcpu->pid);
	doubt(&doubts->undecided, blame->undecided > total_ns / 100 * UNDECIDED_PERCENT, vcpu->pid);
	doubt(&doubts->misplaced, blame->misplaced, vcpu->pid);
	return (struct waiting){
		optional_uint(quota != QUOTA_UNKNOWN || inferred || (!unchecked && !unknown),
			      blame->throttled + inferred),
		tasks,
	};
}

static void warn_of(GArray *pids, const char *text)
{
	g_autofree char *list = NULL;
	bool more;

	if (!pids)
		return;
	more = pids->len > VMS_NAMED;
	list = ids_text(g_array_set_size(pids, MIN(pids->len, VMS_NAMED)));
	warning("pid %s%s: %s", list, more ? " and others" : "", text);
	g_array_unref(pids);
}

void doubts_warn(struct doubts *doubts)
{
	warn_of(doubts->inferred,
		"time throttled is inferred from long waits while the CPU idled, and may be more. Look at the CPU quota of the VM's cgroup and of those above it");
	warn_of(doubts->unchecked,
		"a CPU quota can't be ruled out, as the trace lacks the VM's cgroup limits, and a throttled vCPU seems to wait for whichever task runs. 'lttng-kvm record' records those limits");
	warn_of(doubts->undecided,
		"the VM has a CPU quota, and some of its waiting came before the first reading of its time throttled or after the last. That is charged to 'unknown'");
	warn_of(doubts->misplaced,
		"a waiting vCPU moved to another CPU, and without sched_migrate_task the trace doesn't say when. That wait is charged to 'unknown'");
	*doubts = (struct doubts){};
}

void doubts_forget(struct doubts *doubts)
{
	g_clear_pointer(&doubts->unchecked, g_array_unref);
	g_clear_pointer(&doubts->inferred, g_array_unref);
	g_clear_pointer(&doubts->undecided, g_array_unref);
	g_clear_pointer(&doubts->misplaced, g_array_unref);
}
