// SPDX-License-Identifier: GPL-2.0-only
/* task_work_add() is not exported, but the last fput() of a file uses it to run `release`. */
#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/module.h>

#include "fault.h"
#include "probes/defer.h"

static int flush_on_release(struct inode *inode, struct file *file)
{
	flush_work(file->private_data);
	return 0;
}

static const struct file_operations operations = {
	.owner = THIS_MODULE,
	.release = flush_on_release,
};

bool defer_flush(struct work_struct *work)
{
	struct file *file = fallible(
		ERR_PTR(-ENOMEM), anon_inode_getfile("[lttng-kvm]", &operations, work, O_RDONLY));

	if (IS_ERR(file))
		return false;
	fput(file);
	return true;
}
