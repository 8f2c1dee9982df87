// SPDX-License-Identifier: GPL-2.0-only
#include <linux/fdtable.h>
#include <linux/magic.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>

#include "compat/kvm.h"
#include "probes/kvm/abi.h"
#include "probes/kvm/vcpus.h"

/* The walk can't be preempted, and any user can open descriptors without end. So it is bounded. */
#define MAX_DESCRIPTORS (1 << 23)
#define MAX_VCPUS 16384
#define MAX_VCPUS_OF_PROCESS 4096

struct visit {
	lkvm_vcpu_visitor *visit;
	const void *argument;
	struct task_struct *task;
	unsigned long nr_descriptors;
	unsigned int nr_vcpus, nr_vcpus_of_process;
	bool is_cut_short;
};

/* The descriptor table's lock is held, so the file stays, and with it the vCPU and its VM. */
static int lkvm_vcpus_visit_file(const void *argument, struct file *file, unsigned int descriptor)
{
	struct visit *visit = (struct visit *)argument;
	struct kvm_vcpu *vcpu = file->private_data;

	/* Anyone can give a file this name, but only the kernel names anonymous ones. */
	if (file_inode(file)->i_sb->s_magic != ANON_INODE_FS_MAGIC ||
	    !str_has_prefix(file->f_path.dentry->d_name.name, "kvm-vcpu:"))
		return 0;
	/* Opening /proc/PID/fd/N with O_PATH makes a file with that name and no vCPU. */
	if (!vcpu || file->f_mode & FMODE_PATH)
		return 0;
	if (vcpu->kvm->mm != visit->task->mm)
		return 0;
	if (++visit->nr_vcpus_of_process > MAX_VCPUS_OF_PROCESS || ++visit->nr_vcpus > MAX_VCPUS)
		return -E2BIG;
	visit->visit(vcpu, visit->task->tgid, visit->argument);
	return 0;
}

/* Visits the vCPUs among a thread's descriptors. False if it has exited, or is a kernel thread. */
static bool lkvm_vcpus_visit_thread(struct visit *visit)
{
	struct task_struct *task = visit->task;
	bool is_alive;

	task_lock(task);
	is_alive = task->files && task->mm;
	/* A child of vfork() has its parent's memory and descriptors, but is no VM. */
	if (is_alive && task->mm != READ_ONCE(rcu_dereference(task->real_parent)->mm)) {
		visit->nr_descriptors += files_fdtable(task->files)->max_fds;
		visit->nr_vcpus_of_process = 0;
		if (visit->nr_descriptors > MAX_DESCRIPTORS ||
		    iterate_fd(task->files, 0, lkvm_vcpus_visit_file, visit))
			visit->is_cut_short = true;
	}
	task_unlock(task);
	return is_alive;
}

int lkvm_vcpus_visit(lkvm_vcpu_visitor *visitor, const void *argument)
{
	struct visit visit = { .visit = visitor, .argument = argument };
	struct task_struct *process;
	int error;

	/* The locks below can sleep on a real-time kernel, and we may not. */
	if (IS_ENABLED(CONFIG_PREEMPT_RT))
		return 0;
	rcu_read_lock();
	error = lkvm_abi_error();
	if (error) {
		rcu_read_unlock();
		return error == -ENOENT ? 0 : error;
	}
	for_each_process(process) {
		/* Threads share their descriptors, but the first one may have exited. */
		for_each_thread(process, visit.task)
			if (lkvm_vcpus_visit_thread(&visit))
				break;
	}
	rcu_read_unlock();
	return visit.is_cut_short ? -E2BIG : 0;
}
