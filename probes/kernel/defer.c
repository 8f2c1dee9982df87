// SPDX-License-Identifier: GPL-2.0-only
/*
 * task_work_add() runs a function when the current task returns to user space, but it is not
 * exported. The last fput() of a file uses it to run the file's `release`. So we make an anonymous
 * file whose `release` waits for the work, and drop it at once.
 */
#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/module.h>

#include "fault.h"
#include "probes/kernel/defer.h"

static int lkvm_defer_flush_on_release(struct inode *inode, struct file *file)
{
	flush_work(file->private_data);
	return 0;
}

static const struct file_operations lkvm_defer_operations = {
	.owner = THIS_MODULE,
	.release = lkvm_defer_flush_on_release,
};

bool lkvm_defer_flush(struct work_struct *work)
{
	struct file *file = lkvm_fallible(
		ERR_PTR(-ENOMEM),
		anon_inode_getfile("[lttng-kvm]", &lkvm_defer_operations, work, O_RDONLY));

	if (IS_ERR(file))
		return false;
	fput(file);
	return true;
}
