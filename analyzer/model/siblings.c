// SPDX-License-Identifier: GPL-2.0-only
/*
 * Before schema 2, two threads of a process may run "vCPU 0". They are either of two VMs, or take
 * turns on one vCPU. In the second case a thread's next entry is not the end of its exit, if the
 * other has entered the guest in between. So that exit is timed only if the trace has shown the two
 * inside KVM_RUN at once, which one vCPU can't be, or if a statedump has a row for each.
 */
#include "model/waits.h"

#define MAX_ACTIVE 64

/* The threads that have run one vCPU id in one process. */
struct siblings {
	char *key;
	unsigned int nr_members, nr_joined;
	int64_t listed_at; /* the latest list of vCPUs that had one of them */
	uint64_t listed; /* the `sibling_bit` of each that it had */
	struct thread *latest; /* to enter or leave the guest */
	GPtrArray *active; /* struct thread: those that are in the guest or in an exit */
};

void siblings_free(void *data)
{
	struct siblings *siblings = data;

	g_ptr_array_unref(siblings->active);
	g_free(siblings->key);
	g_free(siblings);
}

void siblings_join(struct model *model, struct thread *thread)
{
	g_autofree char *key = g_strdup_printf("%d/%u", thread->vcpu->pid, thread->vcpu->id);
	struct siblings *siblings = g_hash_table_lookup(model->private->siblings, key);

	if (!siblings) {
		siblings = g_new0(struct siblings, 1);
		siblings->key = g_steal_pointer(&key);
		siblings->active = g_ptr_array_new();
		g_hash_table_insert(model->private->siblings, siblings->key, siblings);
	}
	thread->siblings = siblings;
	thread->sibling_ran = true;
	thread->sibling_bit = siblings->nr_joined < 64 ? 1ULL << siblings->nr_joined++ : 0;
	siblings->nr_members++;
}

void siblings_leave(struct model *model, struct thread *thread)
{
	struct siblings *siblings = g_steal_pointer(&thread->siblings);

	if (!siblings)
		return;
	thread->sibling_ran = false;
	g_ptr_array_remove(siblings->active, thread);
	if (siblings->latest == thread)
		siblings->latest = NULL;
	if (!--siblings->nr_members)
		g_hash_table_remove(model->private->siblings, siblings->key);
}

void siblings_note_row(const struct model *model, struct thread *thread)
{
	struct siblings *siblings = thread->siblings;

	if (siblings->listed_at != model->private->listed_at)
		siblings->listed = 0;
	siblings->listed_at = model->private->listed_at;
	thread->other_vms |= siblings->listed;
	siblings->listed |= thread->sibling_bit;
}

static bool may_have_left_kvm(const struct model *model, const struct thread *thread)
{
	return thread->left_kvm || !model_has_event(model, "kvm_userspace_exit");
}

/*
 * Whether `other` was inside KVM_RUN together with the thread that now enters or exits. A thread
 * that exits, and has not entered since the other's latest event, was in the guest at that event.
 */
static bool were_in_kvm_together(const struct model *model, const struct thread *other,
				 bool is_exit)
{
	if (other->last == LAST_ENTRY)
		return is_exit || armed_since(model->private->exit_arming, other->last_time);
	return (is_exit && model->private->has_entries) || !may_have_left_kvm(model, other);
}

static void compare(struct model *model, struct thread *thread, struct thread *other, bool is_exit,
		    int64_t now)
{
	bool whole = model_trusts(model, other->last_time, now);

	if (other->last == LAST_NOTHING || other->other_vms & thread->sibling_bit ||
	    thread->other_vms & other->sibling_bit)
		return;
	if (whole && were_in_kvm_together(model, other, is_exit)) {
		other->other_vms |= thread->sibling_bit;
		return;
	}
	if (whole && other->last == LAST_EXIT && model->private->has_entries &&
	    model_selects_at(model, other->vcpu, other->last_time))
		model->private->nr_handovers++;
	/* Without entries a span times the exit, and the module has its own way to pair them. */
	if (model->private->has_entries) {
		state_charge(model, other, now);
		exit_close(model, other, false, 0);
		other->state = other->mode = STATE_UNKNOWN;
		wait_end(model, other);
	}
}

void siblings_check(struct model *model, struct thread *thread, bool is_exit, int64_t now)
{
	struct siblings *siblings = thread->siblings;
	GPtrArray *active = siblings->active;

	if (siblings->latest)
		siblings->latest->sibling_ran = true;
	siblings->latest = thread;
	thread->sibling_ran = false;
	for (unsigned int i = active->len; i-- > 0;) {
		struct thread *other = active->pdata[i];

		if (other != thread)
			compare(model, thread, other, is_exit, now);
		if (other == thread || other->last == LAST_NOTHING)
			g_ptr_array_remove_index(active, i);
	}
	if (active->len == MAX_ACTIVE)
		g_ptr_array_remove_index(active, 0);
	g_ptr_array_add(active, thread);
}

bool siblings_may_hide(const struct model *model, const struct thread *thread, int64_t now)
{
	return thread->siblings->nr_members > 1 && !model_trusts(model, thread->last_time, now) &&
	       may_have_left_kvm(model, thread);
}

static void on_userspace_exit(struct model *model, const void *fields, const struct event *event,
			      struct thread *thread)
{
	thread->left_kvm = true;
}

const struct handler left_kvm_handler = {
	.spec = { .name = "kvm_userspace_exit" },
	.from_vcpu = true,
	.handle = on_userspace_exit,
};
