/* SPDX-License-Identifier: GPL-2.0-only */
/* Shared by the model's own files. */
#ifndef LTTNG_KVM_MODEL_PRIVATE_H
#define LTTNG_KVM_MODEL_PRIVATE_H

#include "kvm/arch.h"
#include "model/model.h"

#define THREAD_CACHE 256
/* For `woke`: it slept in the halt, and the trace doesn't show its wake-up. */
#define WOKE_UNSEEN (-1)

enum sleep {
	SLEEP_UNSURE,
	SLEEP_IDLE, /* in a halt */
	SLEEP_BLOCKED,
};

/* What a vCPU's latest row said. */
struct sighting {
	int64_t time; /* 0: it has had none */
	enum {
		SEEN_SOMEWHERE, /* before schema 2 */
		SEEN_IN_GUEST,
		SEEN_HALTED,
		SEEN_IN_KVM,
		SEEN_IN_VMM,
	} where;
	uint32_t exit_count;
	int64_t unchanged_since; /* the first of the rows that said the same */
	bool from_start; /* that was its first row */
	bool counted_more; /* two of its rows had different counts */
	uint64_t open_ns, guest_rip;
	uint32_t reason, flags;
};

struct cpu {
	bool known; /* a switch has shown who runs here */
	int32_t tid;
	/* With FOLLOW_STATES; see waits.h. */
	struct run *run;
	uint64_t nr_runs;
	GQueue waiting; /* struct thread, runnable here, in the order in which they came */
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
	struct wait *wait; /* while it is preempted, with FOLLOW_STATES */
	enum sleep sleep; /* while it is asleep */
	uint64_t unsure; /* its SLEEP_UNSURE since its latest KVM event, within the filter's times */
	int64_t followed_since; /* its first row or KVM event */
	int64_t heard; /* its latest KVM event; 0 if it has had none */
	bool unplaced; /* no event since its first row has shown whether it has a CPU */
	bool ran; /* the scheduler's events have shown it on a CPU */
	bool ended; /* the thread has */
	bool kicked; /* a signal caused its latest exit to user space */
	enum {
		FPU_SETTLED,
		FPU_LOADED, /* from user space. The two times are those charged to KVM before */
		FPU_UNLOADED, /* with no entry. They are those between the load and the unload */
	} fpu;
	uint64_t fpu_whole, fpu_selected;

	/* Like `spent`, these are of its latest exit; or before the first, since it was followed. */
	bool halted, halt_ended;
	int64_t woke; /* from its latest sleep in the halt; 0 if it has not slept */
	uint64_t blocked;
	struct blame *blame; /* may be NULL */

	struct sighting row;
	int64_t last_span;
	struct vm_exit open; /* what was open at model_finish(), if `open.open` */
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
	bool has_switches, has_wakes, has_fpu; /* `has_wakes`: sched_wakeup or sched_waking */

	struct cpu no_cpu; /* for a wait on a CPU that is unknown */
	struct quotas *quotas; /* NULL without facts, or without FOLLOW_STATES */
	int64_t listed_at; /* when the latest list of vCPUs began */
	bool has_rows, finished;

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
/* The thread has ended. Nothing more is charged, until another takes up the vCPU. */
void state_stop(struct model *model, struct thread *thread);
/* Call before freeing the thread or its vCPU. */
void state_forget(struct model *model, struct thread *thread);
void state_finish(struct model *model, struct thread *thread);

/* sched.c */
extern const struct handler switch_handler, waking_handler, wakeup_handler, migrate_handler;
/* At the end, for a thread that is still `unplaced`. */
void sched_place_quiet(struct model *model, struct thread *thread);

/* sightings.c */
extern const struct handler sighting_handler, list_host_handler, list_clock_handler;
/* Whether the latest list of vCPUs, made after the last sign of this one, lacks it. */
bool vcpu_is_gone(const struct model *model, const struct thread *thread);

/* stalls.c */
/* Call once `thread->exit` is a new exit. */
void stall_begin(struct thread *thread);
/* Fills in what `thread->exit` says of stalls, once it has its duration. */
void stall_end(const struct model *model, struct thread *thread);
/* The same for an exit that only a span records. `runnable_us` is that field, or NULL. */
void stall_of_span(struct thread *thread, struct vm_exit *exit, const struct event *span,
		   const struct field *runnable_us);
void stall_finish(struct model *model, struct thread *thread);
/* The last time at which the trace would have shown a vCPU's event. */
int64_t model_watched_until(const struct model *model);

/* quotas.c */
extern const struct handler quota_fact_handler;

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
