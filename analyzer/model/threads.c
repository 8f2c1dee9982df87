// SPDX-License-Identifier: GPL-2.0-only
/* Which thread fired an event, and which vCPU that thread runs. */
#include "model/private.h"

#define MAX_VCPUS 65536
#define MAX_CPUS 65536

struct cpu *cpu_get(struct model *model, int64_t number)
{
	GPtrArray *cpus = model->private->cpus;
	unsigned int slot = number >= 0 && number < MAX_CPUS ? number + 1 : 0;

	if (slot >= cpus->len)
		g_ptr_array_set_size(cpus, (int)slot + 1);
	if (!cpus->pdata[slot])
		cpus->pdata[slot] = g_new0(struct cpu, 1);
	return cpus->pdata[slot];
}

struct thread *thread_find(struct model *model, int32_t tid)
{
	struct model_private *p = model->private;
	struct thread **cached = &p->thread_cache[(uint32_t)tid % THREAD_CACHE], *thread = *cached;

	if (thread && thread->key == tid)
		return thread;
	thread = g_hash_table_lookup(p->threads, &tid);
	if (thread)
		*cached = thread;
	return thread;
}

static char *identity(int32_t key, int32_t pid, uint32_t id)
{
	return g_strdup_printf("%d/%d/%u", key, pid, id);
}

static struct vcpu *vcpu_get(struct model *model, int32_t key, int32_t pid, uint32_t id)
{
	GHashTable *known = model->private->vcpus_by_identity;
	g_autofree char *name = identity(key, pid, id);
	struct vcpu *vcpu = g_hash_table_lookup(known, name);
	struct task *process;

	if (vcpu)
		return vcpu;
	if (model->vcpus->len == MAX_VCPUS) {
		error_put(&model->private->error, "the trace has more than the limit of %d vCPUs",
			  MAX_VCPUS);
		model->stop = true;
		return NULL;
	}
	vcpu = g_new0(struct vcpu, 1);
	*vcpu = (struct vcpu){ .index = model->vcpus->len,
			       .pid = pid,
			       .tid = MAX(key, 0),
			       .id = id,
			       .thread_key = key };
	vcpu->vm = g_new0(struct vm, 1);
	*vcpu->vm = (struct vm){ .index = model->vms->len, .pid = pid };
	g_ptr_array_add(model->vms, vcpu->vm);
	g_ptr_array_add(model->vcpus, vcpu);
	g_hash_table_insert(known, g_steal_pointer(&name), vcpu);
	process = pid ? task_get(model, pid) : NULL;
	if (process)
		process->is_vm = true;
	return vcpu;
}

/*
 * The key of the thread that fired an event with no usable tid: whoever the scheduler's events put
 * on that CPU, or else a negative key that stands for the CPU. 0 if it is no vCPU's thread.
 */
static int32_t key_of(struct model *model, const struct binding *b, const struct event *event)
{
	const struct cpu *cpu;

	if (b->tid && !b->from_vcpu)
		return 0;
	cpu = cpu_get(model, event->cpu);
	if (cpu->known && cpu->tid > 0)
		return cpu->tid;
	model->private->guessed_threads |= b->from_vcpu;
	return -1 - CLAMP(event->cpu, 0, MAX_CPUS);
}

static int32_t pid_of(struct model *model, const struct binding *b, const struct event *event,
		      const struct thread *thread, int32_t key)
{
	const struct task *task;

	if (b->pid)
		return (int32_t)event_integer(event, b->pid);
	if (thread)
		return thread->vcpu->pid;
	task = g_hash_table_lookup(model->private->tasks, GINT_TO_POINTER(key));
	return task ? task->pid : 0;
}

/* For a thread that is new, learns its vCPU's id, moves to another vCPU, or reuses a tid. */
static struct thread *attach(struct model *model, struct thread *thread, int32_t key, int32_t pid,
			     uint32_t id)
{
	struct model_private *p = model->private;
	struct vcpu *vcpu;

	if (thread && thread->vcpu->pid == pid && thread->vcpu->id == SCHEMA_VCPU_UNKNOWN) {
		thread->vcpu->id = id;
		g_hash_table_insert(p->vcpus_by_identity, identity(key, pid, id), thread->vcpu);
		return thread;
	}
	vcpu = vcpu_get(model, key, pid, id);
	if (!vcpu)
		return NULL;
	if (!thread) {
		thread = g_new0(struct thread, 1);
		thread->key = key;
		thread->mode = thread->state = STATE_UNKNOWN;
		g_hash_table_insert(p->threads, &thread->key, thread);
	} else if (thread->vcpu->pid != pid) {
		exit_close(model, thread, false, 0);
		state_stop(model, thread);
	}
	thread->vcpu = vcpu;
	vcpu->thread = thread;
	return thread;
}

struct thread *thread_of(struct model *model, const struct binding *b, const struct event *event)
{
	int32_t key = (int32_t)event_integer(event, b->tid), pid;
	struct thread *thread;
	uint32_t id;

	if (G_UNLIKELY(key <= 0))
		key = key_of(model, b, event);
	thread = thread_find(model, key);
	if (!b->from_vcpu)
		return thread;
	pid = pid_of(model, b, event, thread, key);
	id = b->vcpu_id ? event_integer(event, b->vcpu_id) : SCHEMA_VCPU_UNKNOWN;
	if (G_LIKELY(thread && thread->vcpu->pid == pid &&
		     (thread->vcpu->id == id || id == SCHEMA_VCPU_UNKNOWN)))
		return thread;
	return attach(model, thread, key, pid, id);
}

struct thread *thread_of_row(struct model *model, int32_t pid, int32_t tid, uint32_t vm_id,
			     uint32_t vcpu_id)
{
	struct thread *thread = thread_find(model, tid);

	if (tid <= 0 || (thread && thread->vcpu->pid == pid && thread->vcpu->id == vcpu_id))
		return thread;
	return attach(model, thread, tid, pid, vcpu_id);
}

void model_forget_vcpus(struct model *model, bool (*is_dead)(void *data, const struct vcpu *vcpu),
			void *data)
{
}
