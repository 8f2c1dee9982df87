/* SPDX-License-Identifier: GPL-2.0-only */
/* Shared by the model's own files. */
#ifndef LTTNG_KVM_MODEL_PRIVATE_H
#define LTTNG_KVM_MODEL_PRIVATE_H

#include "kvm/arch.h"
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

/* What a vCPU is doing. Each has one, which passes from thread to thread with the vCPU. */
struct thread {
	int32_t key; /* its tid; negative if the trace only tells its CPU */
	struct vcpu *vcpu;
	enum {
		LAST_NOTHING,
		LAST_ENTRY,
		LAST_EXIT
	} last;
	int64_t last_time;
	bool exit_awaits_span; /* the next span may be a second record of `exit` */
	struct vm_exit exit; /* open while `last` is LAST_EXIT */
	uint64_t spent[NR_STATES]; /* since that exit */

	enum vcpu_state mode; /* what it does when it has a CPU */
	enum vcpu_state state;
	int64_t since; /* it is charged up to here; 0 before its first event and after its last */
	/* Its latest run in `mode`, in which a halt may poll. It ends at a sleep; 0: not yet. */
	int64_t awake_since, awake_until;
	struct cpu *waits_on; /* while it is preempted */
	GList link; /* in waits_on->waiting */
};

struct task {
	int32_t pid;
	bool is_vm;
	struct comm comm;
};

struct binding;

/* `fields` is the struct that the handler's spec describes. `thread` is from thread_of(). */
typedef void handle_fn(struct model *model, const void *fields, const struct event *event,
		       struct thread *thread);

/* How the model follows one event. */
struct handler {
	struct event_spec spec; /* a KVM event goes by its kernel name */
	bool from_vcpu; /* only a vCPU's thread fires it, so `thread` is never NULL */
	/* May be NULL. Called for each class of that name, and may change its binding. */
	void (*bind)(struct model *model, struct binding *binding, const struct event_class *class);
	handle_fn *handle;
};

/* An observer or a subscription, bound to one class of events. The other pointer is NULL. */
struct listener {
	const struct observer *observer;
	const struct subscription *subscription;
	void *fields; /* the subscription's */
};

/* What the model does with one class of events. */
struct binding {
	/* An event may have several handlers. They run in the order of the table in bind.c. */
	struct binding *next;
	handle_fn *handle; /* may be NULL */
	void *fields; /* the handler's */
	bool from_vcpu;
	const struct field *pid, *tid, *vcpu_id; /* who fired it; each may be NULL */
	GArray *listeners; /* struct listener; NULL if there is none */
};

struct model_private {
	struct filter filter;
	int64_t from, to; /* the filter's times */
	bool begun;
	bool quiet; /* this model is only read for names, and warns of nothing */
	bool names_known; /* model_read_names() has found each VM's final name */
	struct trace *trace; /* while it is read */
	int64_t trace_end;
	GError *error;
	GPtrArray *observers, *subscriptions;
	GPtrArray *bindings;
	GHashTable *positions; /* see struct trace_sink */
	GHashTable *declared; /* names of events */
	bool has_entries, has_wakeups, has_spans;

	GHashTable *threads, *vcpus_by_identity;
	struct thread *thread_cache[THREAD_CACHE];
	GPtrArray *cpus;
	GHashTable *tasks;
	bool guessed_threads; /* some events had no thread, and were paired by CPU */
	int64_t first_exit; /* since tracing last started, or TIME_MAX */

	GHashTable *gaps; /* those that are open */
	unsigned int nr_timing_gaps; /* those of them in which exits or entries are missing */

	GStringChunk *strings;
	const char *exit_event; /* its name in this trace */
	GHashTable *labels; /* reason -> its name in the CTF enumeration */
	const struct stock_probe *stock; /* if the exits are from one */
	uint64_t stock_isa; /* of its latest exit */
};

/* Whether the trace has every exit and entry between these times. */
static inline bool model_trusts(const struct model *model, int64_t begin, int64_t end)
{
	return begin <= end && !model->private->nr_timing_gaps &&
	       !loss_between(&model->loss, begin, end);
}

/* coverage.c */
/* Whether the trace has all the scheduler's and KVM's events of this CPU between these times. */
bool cpu_is_whole(const struct model *model, int cpu, int64_t begin, int64_t end);
/*
 * The same for a thread's own events, up to the event being read. Loss on one CPU doesn't count
 * while the trace shows the thread on another. It does while the thread is off its CPU.
 */
bool thread_is_whole(const struct model *model, const struct thread *thread, int64_t begin,
		     int64_t end);

/* threads.c */
/*
 * For a row of the statedump: finds or adds that vCPU. `tid` is 0 if it never ran, and `vm_id` if
 * it is unknown. NULL past the limit.
 */
struct thread *thread_of_row(struct model *model, int32_t pid, int32_t tid, uint32_t vm_id,
			     uint32_t vcpu_id);
struct cpu *cpu_get(struct model *model, int64_t number);
struct thread *thread_find(struct model *model, int32_t tid);
/* The thread that fired an event, if it runs a vCPU. */
struct thread *thread_of(struct model *model, const struct binding *binding,
			 const struct event *event);

/* exits.c */
extern const struct handler entry_handler, exit_handler, span_handler;
/* Delivers the thread's open exit, if it has one. */
void exit_close(struct model *model, struct thread *thread, bool timed, uint64_t duration);

/* states.c */
extern const struct handler userspace_exit_handler, fpu_handler, halt_end_handler;
/* Charges the time up to `now` to the thread's present state. */
void state_charge(struct model *model, struct thread *thread, int64_t now);
/* The thread is on a CPU, and from `now` on in this mode. */
void state_enter(struct model *model, struct thread *thread, int64_t now, enum vcpu_state mode);
/* Moves the thread to this CPU's queue of waiting threads, or with NULL to none. */
void state_wait_on(struct thread *thread, struct cpu *cpu);
void state_finish(struct model *model, struct thread *thread);

/* sched.c */
extern const struct handler switch_handler, waking_handler, wakeup_handler, migrate_handler;

/* preemptors.c */
/* Blames whichever task runs on `cpu`, which may be NULL, for this much of the vCPU's wait. */
void preemptors_add(struct vcpu *vcpu, const struct cpu *cpu, uint64_t ns);

/* tasks.c */
extern const struct handler process_state_handler, fork_handler, exec_handler, task_exit_handler;
struct comm comm_read(const struct event *event, const struct field *field);
struct task *task_get(struct model *model, int32_t tid);
void task_rename(struct model *model, int32_t tid, const struct comm *comm);

/* gaps.c */
extern const struct handler gap_handler;
void gaps_finish(struct model *model);

/* reasons.c */
/* Sets `halt` from the exit's reason. */
void reasons_classify(struct model *model, struct vm_exit *exit);
extern const struct handler host_handler, enum_handler, enum_field_handler;
/* Notes what an exit or span class says about the names of reasons. */
void reasons_learn(struct model *model, const struct event_class *class);

/* limits.c */
/* Warns of what the trace lacks, or has too much of. */
void limits_warn(const struct model *model);

/* bind.c */
void *model_bind(void *model, const struct event_class *class);
void binding_free(void *binding);

#endif
