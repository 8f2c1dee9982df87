/* SPDX-License-Identifier: GPL-2.0-only */
/* Shared by this folder's files. */
#ifndef LTTNG_KVM_MODEL_INTERRUPTS_PRIVATE_H
#define LTTNG_KVM_MODEL_INTERRUPTS_PRIVATE_H

#include "model/clocks/clock.h"
#include "model/interrupts/interrupts.h"
#include "model/waits.h"

#define NR_VECTORS 256

/* The task in whose context an event fired. */
struct sender {
	int32_t tid, pid; /* 0: an interrupt, a kernel thread, or unknown */
	int32_t vm_pid; /* of the VM that it works for, which a vhost thread's name tells; or 0 */
	const struct vcpu *vcpu; /* the one that it runs, or NULL */
	struct comm comm;
};

/* An interrupt that has been raised, and not yet taken. */
struct raise {
	uint32_t number, vcpu_id;
	unsigned int source;
	int64_t time;
	struct comm sender;
	uint64_t coalesced;
	struct target *target; /* NULL while its vCPU is unknown */
	const struct vcpu *of_vm; /* until then, any of its VM's; may be NULL */
	struct delay delay;
	bool posted, injected;
	bool untimed; /* it was raised at some time before `time` */
	bool may_be_taken; /* an entry has passed whose injection the trace might not show */
	GList link; /* in `loose`, if its data is set */
};

/* What the guest has asked of its TSC-deadline timer. */
struct deadline {
	uint64_t offset, ratio; /* of its TSC; a `ratio` of 0 is unknown */
	unsigned int shift;
	int64_t time, margin; /* when it is due, give or take `margin`; 0: unknown */
	int64_t written;
	struct delay delay; /* from then, or from the open exit if that is later */
};

/* The state of one vCPU. */
struct target {
	const struct vcpu *vcpu;
	GPtrArray *pending; /* struct raise, oldest first */
	int64_t entered; /* its latest entry */
	bool has_injections;
	uint32_t timers_high; /* arm64: a bit for each timer's INTID */
	uint16_t sources[NR_VECTORS]; /* the latest that each vector was seen to have */
	struct deadline deadline;

	/* Of its open halt. */
	bool halted;
	struct delay wake; /* from the latest sign of what will end it */
	enum {
		WAKE_NOT_YET, /* `wake` began with the halt */
		WAKE_SCHEDULED,
		WAKE_POLLED,
		WAKE_UNSEEN, /* it came while the vCPU was off its CPU */
	} wake_kind;
	int64_t waking; /* when the two below were noted */
	enum waker waker;
	struct comm waker_comm;
};

/* What the latest events on one CPU leave for the next. */
struct cpu_context {
	struct irq_report announced;
	int64_t announced_at;
	int32_t announced_by;
	/* It may have been taken since, so this is only a way to look for it. */
	struct latest_raise {
		int64_t time;
		uint32_t number;
		struct target *target;
	} latest;
};

struct interrupts {
	struct model *model;
	struct interrupt_observer observer;
	GPtrArray *targets; /* by vCPU index; may have gaps */
	GPtrArray *cpus; /* struct cpu_context */
	GHashTable *lookups; /* see senders.c */
	GPtrArray *listeners; /* see raises.c */
	GQueue loose; /* the raises that an injection may yet show to be another VM's */
	int64_t mixed_up; /* when an injection last matched several of them */
	struct host_clock clock;
	uint32_t timer_numbers; /* arm64: a bit for each INTID that is a timer's */
	GHashTable *ide_channels; /* a struct vm -> a bit for each source that it uses as one */
	struct arming *entries, *accepts, *injections, *posts, *ipis,
		*wakings; /* NULL if not declared */

	/* For warnings. */
	uint64_t ownerless, posted, unraised, unplaced_timers, unseen_wakeups, guessed_wakers;
	uint64_t longest_unplaced;
};

/* interrupts.c */
struct target *target_of(struct interrupts *interrupts, const struct vcpu *vcpu);
void interrupts_subscribe(struct interrupts *interrupts, const struct event_spec *spec,
			  void (*event)(void *interrupts, const void *fields,
					const struct event *event, struct vcpu *vcpu,
					const struct vm_exit *inside));
/* Whether the trace would show each entry that the vCPU has made since then. */
bool entries_were_recorded(const struct interrupts *interrupts, const struct vcpu *vcpu,
			   int64_t since);
/* Fills in the times of one that ends now. `delay` is NULL if its beginning is unknown. */
struct latency latency_of(const struct interrupts *interrupts, const struct vcpu *vcpu,
			  struct delay *delay, int64_t now);

/* senders.c */
/* Whichever task is on the event's CPU. It may only have been interrupted. */
struct sender sender_running(struct model *model, const struct event *event);
/* For a KVM event, from its vm_tid and vm_pid. They may be NULL. */
struct sender sender_of(struct model *model, const struct event *event, const struct field *tid,
			const struct field *pid);
/*
 * The only vCPU that fits, or NULL. A `pid` or `vm_id` of 0 fits any, and so does IRQ_ANY_VCPU.
 * Sets *of_vm to any that fits, if all that do are of one VM.
 */
const struct vcpu *vcpu_find(struct interrupts *interrupts, int32_t pid, uint32_t vm_id,
			     uint32_t vcpu_id, int64_t now, const struct vcpu **of_vm);

/* raises.c */
void raises_start(struct interrupts *interrupts);
/* This vCPU is being woken, perhaps by an interrupt whose VM was unknown. */
void raises_see_waking(struct interrupts *interrupts, struct target *target,
		       const struct event *event);

/* pending.c */
/* A vCPU's interrupt of this number that has not been injected, or NULL. */
struct raise *pending_find(const struct target *target, uint32_t number);
/* Takes a new or ownerless raise. Returns NULL if it was freed, as one with an earlier one. */
struct raise *pending_add(struct interrupts *interrupts, struct target *target,
			  struct raise *raise);
void pending_loosen(struct interrupts *interrupts, struct raise *raise);
void pending_inject(struct interrupts *interrupts, struct target *target, uint32_t number,
		    int64_t now);
/* Whether the vCPU takes it at the entry that it is making. */
bool pending_is_taken(const struct interrupts *interrupts, const struct raise *raise);
void pending_enter(struct interrupts *interrupts, struct target *target, int64_t now);
/* Hands it to the observer, and frees it. */
void raise_deliver(struct interrupts *interrupts, struct raise *raise, int64_t now);
/* Stops waiting for a vCPU to claim the oldest loose raise. */
void pending_give_up(struct interrupts *interrupts);
void raise_free(struct interrupts *interrupts, struct raise *raise);

/* timers.c */
void timers_start(struct interrupts *interrupts);
void timers_exit(struct target *target, int64_t now);
void timers_enter(struct target *target, int64_t now);
/* For a timer's raise that its own vCPU's thread fired: finds when the timer expired. */
void timers_backdate(struct interrupts *interrupts, struct raise *raise);
/* Whether the guest's deadline is known, and then whether it has come. */
bool timer_is_known(const struct interrupts *interrupts, const struct target *target, int64_t now);
bool timer_is_due(const struct target *target, int64_t now);
/* From the deadline on, if that is past and precise enough for a vCPU that was `away` so long. */
struct delay *timer_delay(const struct interrupts *interrupts, struct target *target, int64_t now,
			  uint64_t away);

/* wakeups.c */
void wakeups_start(struct interrupts *interrupts);
void wakeups_exit(struct target *target, int64_t now);
/* Call before pending_enter(). */
void wakeups_enter(struct interrupts *interrupts, struct target *target, int64_t now);
/* Whether the scheduler woke it from its open halt, and it has been in KVM ever since. */
bool wakeup_is_direct(const struct target *target);

#endif
