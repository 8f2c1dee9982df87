// SPDX-License-Identifier: GPL-2.0-only
/* An interrupt's events fire in its sender's context. This finds that sender, and its VM's vCPUs.
 */
#include "model/interrupts/private.h"

#define VHOST_PREFIX "vhost-"
#define MAX_LOOKUPS 65536
/* A vCPU can learn its id, or end, at any time. So a search is made again this long after. */
#define LOOKUP_LIFE (NS_PER_SECOND / 10)

/* A vhost worker is named after the thread that set its device up. */
static int32_t owner_of_vhost(struct model *model, const struct comm *comm)
{
	guint64 tid;

	if (strncmp(comm->text, VHOST_PREFIX, strlen(VHOST_PREFIX)) != 0 ||
	    !g_ascii_string_to_unsigned(comm->text + strlen(VHOST_PREFIX), 10, 1, INT32_MAX, &tid,
					NULL))
		return 0;
	return model_pid_of(model, (int32_t)tid) ?: (int32_t)tid;
}

static struct sender describe(struct model *model, const struct cpu *cpu, int32_t tid, int32_t pid)
{
	const struct thread *thread = tid > 0 ? thread_find(model, tid) : NULL;
	struct sender sender = { .tid = tid, .pid = pid, .vcpu = thread ? thread->vcpu : NULL };

	if (cpu->run && cpu->run->tid == tid) {
		sender.comm = cpu->run->comm;
		sender.pid = pid ? pid : cpu->run->pid;
	} else if (tid > 0) {
		const struct task *task =
			g_hash_table_lookup(model->private->tasks, GINT_TO_POINTER(tid));

		sender.comm = task ? task->comm : sender.comm;
	}
	if (!sender.pid)
		sender.pid = model_pid_of(model, tid);
	sender.vm_pid = owner_of_vhost(model, &sender.comm) ?: sender.pid;
	return sender;
}

struct sender sender_running(struct model *model, const struct event *event)
{
	const struct cpu *cpu = cpu_get(model, event->cpu);

	if (!cpu->known ||
	    cpu_intervals_last(&model->loss.unreliable, event->cpu, cpu->switched, event->time))
		return (struct sender){ .tid = TID_UNKNOWN };
	return describe(model, cpu, cpu->tid, 0);
}

struct sender sender_of(struct model *model, const struct event *event, const struct field *tid,
			const struct field *pid)
{
	struct sender sender;

	if (event_integer(event, tid))
		return describe(model, cpu_get(model, event->cpu),
				(int32_t)event_integer(event, tid),
				(int32_t)event_integer(event, pid));
	/* Before Linux 6.4 a vhost worker is a kernel thread. Any other task was just interrupted.
	 */
	sender = sender_running(model, event);
	if (!tid || owner_of_vhost(model, &sender.comm))
		return sender;
	return (struct sender){};
}

struct lookup {
	int64_t key;
	uint32_t vm_id;
	unsigned int nr_vcpus;
	int64_t expires;
	const struct vcpu *only, *of_vm;
};

static void search(const struct model *model, struct lookup *lookup, int32_t pid, uint32_t vcpu_id)
{
	unsigned int found = 0;
	bool one_vm = true;

	lookup->of_vm = NULL;
	for (unsigned int i = 0; i < model->vcpus->len; i++) {
		const struct vcpu *vcpu = model->vcpus->pdata[i];

		if ((pid && vcpu->pid != pid) || (lookup->vm_id && vcpu->vm->id != lookup->vm_id) ||
		    (vcpu_id != IRQ_ANY_VCPU && vcpu->id != vcpu_id) || vcpu->part_of ||
		    vcpu->vm->replaced || (vcpu->thread->ended && !vcpu->vm->id))
			continue;
		one_vm &= !lookup->of_vm || lookup->of_vm->vm == vcpu->vm;
		lookup->of_vm = vcpu;
		found++;
	}
	lookup->only = found == 1 ? lookup->of_vm : NULL;
	lookup->of_vm = one_vm ? lookup->of_vm : NULL;
}

const struct vcpu *vcpu_find(struct interrupts *interrupts, int32_t pid, uint32_t vm_id,
			     uint32_t vcpu_id, int64_t now, const struct vcpu **of_vm)
{
	const struct model *model = interrupts->model;
	int64_t key = (int64_t)((uint64_t)(vcpu_id ^ vm_id) << 32 | (uint32_t)pid);
	struct lookup *lookup = g_hash_table_lookup(interrupts->lookups, &key);

	if (!lookup) {
		if (g_hash_table_size(interrupts->lookups) == MAX_LOOKUPS)
			g_hash_table_remove_all(interrupts->lookups);
		lookup = g_new0(struct lookup, 1);
		lookup->key = key;
		g_hash_table_add(interrupts->lookups, lookup);
	}
	if (now >= lookup->expires || lookup->vm_id != vm_id ||
	    lookup->nr_vcpus != model->vcpus->len) {
		lookup->vm_id = vm_id;
		lookup->nr_vcpus = model->vcpus->len;
		search(model, lookup, pid, vcpu_id);
		lookup->expires = now + (lookup->of_vm ? LOOKUP_LIFE : LOOKUP_LIFE / 100);
	}
	if (of_vm)
		*of_vm = lookup->of_vm;
	return lookup->only;
}
