/* SPDX-License-Identifier: GPL-2.0-only */
/* Shared by the model's own files. */
#ifndef LTTNG_KVM_MODEL_PRIVATE_H
#define LTTNG_KVM_MODEL_PRIVATE_H

#include "model/model.h"

#define THREAD_CACHE 256
#define COMM_LENGTH 32

struct comm {
	char text[COMM_LENGTH];
};

struct cpu {
	bool known; /* a switch has shown who runs here */
	int32_t tid;
	struct comm comm;
	GQueue waiting; /* struct thread, runnable here */
};

/* A thread that runs a vCPU. */
struct thread {
	int32_t key; /* its tid; negative if the trace only tells its CPU */
	struct vcpu *vcpu;
	enum {
		LAST_NOTHING,
		LAST_ENTRY,
		LAST_EXIT
	} last;
	int64_t last_time;
	bool exit_awaits_span;
	struct vm_exit exit; /* open while `last` is LAST_EXIT */
	uint64_t spent[NR_STATES]; /* since that exit */

	enum vcpu_state mode; /* what it does when it has a CPU */
	enum vcpu_state state;
	int64_t since; /* it is charged up to here; 0 before its first event and after its last */
	int64_t awake_since, awake_until; /* its last run in `mode`, in which a halt may poll */
	struct cpu *waits_on;
	GList link;
};

struct task {
	int32_t pid;
	bool is_vm;
	struct comm comm;
};

struct binding;
typedef void handler(struct model *model, const struct binding *binding, const struct event *event,
		     struct thread *thread);

#define MAX_ARGUMENTS 5

/* An observer or a subscription, bound to one class of events. The other pointer is NULL. */
struct listener {
	const struct observer *observer;
	const struct subscription *subscription;
	void *fields; /* the subscription's */
};

/* What the model does with one class of events. */
struct binding {
	handler *handle;
	bool from_vcpu; /* only a vCPU's thread fires it */
	const struct field *pid, *tid, *vcpu_id;
	const struct field *arguments[MAX_ARGUMENTS];
	GArray *listeners; /* struct listener; NULL if there is none */
};

struct model_private {
	struct filter filter;
	int64_t from, to; /* the filter's times */
	bool begun, quiet, names_known;
	struct trace *trace; /* while it is read */
	int64_t trace_end;
	GError *error;
	GPtrArray *observers, *subscriptions;
	GPtrArray *bindings;
	GHashTable *positions;
	GHashTable *declared; /* names of events */
	bool has_entries, has_switches, has_wakeups, has_spans;

	GHashTable *threads, *vcpus_by_identity;
	struct thread *thread_cache[THREAD_CACHE];
	GPtrArray *cpus;
	GHashTable *tasks;
	bool guessed_threads;
	int64_t first_exit; /* since tracing last started, or TIME_MAX */

	GHashTable *gaps; /* those that are open */
	unsigned int nr_blinding_gaps;

	GStringChunk *strings;
	const char *exit_event;
	GHashTable *labels; /* reason -> its name in the CTF enumeration */
	uint64_t isa; /* enum stock_isa */
	bool is_stock;
};

static inline bool model_trusts(const struct model *model, int64_t begin, int64_t end)
{
	return begin <= end && !model->private->nr_blinding_gaps &&
	       !loss_between(&model->loss, begin, end);
}

/* threads.c */
struct cpu *cpu_get(struct model *model, int64_t number);
struct thread *thread_find(struct model *model, int32_t tid);
/* The thread that fired an event, if it runs a vCPU. */
struct thread *thread_of(struct model *model, const struct binding *binding,
			 const struct event *event);

/* exits.c */
handler on_entry, on_exit_event, on_stock_exit, on_span;
void exit_close(struct model *model, struct thread *thread, bool timed, uint64_t duration);

/* states.c */
handler on_userspace_exit, on_fpu, on_halt_end, on_switch, on_waking, on_wakeup, on_migrate;
void state_enter(struct model *model, struct thread *thread, int64_t now, enum vcpu_state mode);
void state_finish(struct model *model, struct thread *thread);

/* tasks.c */
handler on_task, on_exec, on_task_exit;
struct comm comm_read(const struct event *event, const struct field *field);
struct task *task_get(struct model *model, int32_t tid);
void task_rename(struct model *model, int32_t tid, const struct comm *comm);

/* gaps.c */
handler on_gap;
void gaps_finish(struct model *model);

/* reasons.c */
void reasons_learn(struct model *model, const struct event_class *class);

/* bind.c */
void *model_bind(void *model, const struct event_class *class);
void binding_free(void *binding);

#endif
