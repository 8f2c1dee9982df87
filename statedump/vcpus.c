// SPDX-License-Identifier: GPL-2.0-only
#include <linux/fdtable.h>
#include <linux/magic.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>

#include "compat/kvm.h"
#include "statedump/vcpus.h"

struct visit {
	vcpu_visitor *visit;
	const void *argument;
	struct task_struct *task;
};

/* The descriptor table's lock is held, so the file stays, and with it the vCPU and its VM. */
static int consider_file(const void *argument, struct file *file, unsigned int descriptor)
{
	const struct visit *visit = argument;
	struct kvm_vcpu *vcpu = file->private_data;

	/* Anyone can give a file this name, but only the kernel names anonymous ones. */
	if (file_inode(file)->i_sb->s_magic != ANON_INODE_FS_MAGIC ||
	    !str_has_prefix(file->f_path.dentry->d_name.name, "kvm-vcpu:"))
		return 0;
	/* Opening /proc/PID/fd/N with O_PATH makes a file with that name and no vCPU. */
	if (!vcpu || file->f_mode & FMODE_PATH)
		return 0;
	if (vcpu->kvm->mm == visit->task->mm)
		visit->visit(vcpu, visit->task->tgid, visit->argument);
	return 0;
}

static bool consider_thread(struct visit *visit)
{
	bool is_alive;

	task_lock(visit->task);
	is_alive = visit->task->files && visit->task->mm;
	if (is_alive)
		iterate_fd(visit->task->files, 0, consider_file, visit);
	task_unlock(visit->task);
	return is_alive;
}

void vcpus_visit(vcpu_visitor *visitor, const void *argument)
{
	struct visit visit = { .visit = visitor, .argument = argument };
	struct task_struct *process;

	/* The locks below can sleep on a real-time kernel, and we may not. */
	if (IS_ENABLED(CONFIG_PREEMPT_RT))
		return;
	rcu_read_lock();
	for_each_process(process) {
		/* Threads share their descriptors, but the first one may have exited. */
		for_each_thread(process, visit.task)
			if (consider_thread(&visit))
				break;
	}
	rcu_read_unlock();
}
