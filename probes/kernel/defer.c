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

/*
 * A spare file has the kernel's own operations, which nothing calls, as it gets no descriptor. With
 * ours it would pin this module for good, or else be released after the module has gone.
 */
int lkvm_defer_prepare(struct lkvm_deferred_call *call)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(call->spares); i++) {
		struct file *file;

		if (READ_ONCE(call->spares[i]))
			continue;
		file = lkvm_fallible(
			ERR_PTR(-ENOMEM),
			anon_inode_getfile("[lttng-kvm]", &generic_ro_fops, call, O_RDONLY));
		if (IS_ERR(file))
			return PTR_ERR(file);
		if (cmpxchg(&call->spares[i], NULL, file))
			fput(file);
	}
	return 0;
}

static struct file *lkvm_defer_take_spare(struct lkvm_deferred_call *call)
{
	struct file *file = NULL;
	unsigned int i;

	for (i = 0; !file && i < ARRAY_SIZE(call->spares); i++)
		file = xchg(&call->spares[i], NULL);
	return file;
}

void lkvm_defer_destroy(struct lkvm_deferred_call *call)
{
	struct file *file;

	while ((file = lkvm_defer_take_spare(call)))
		fput(file);
}

static int lkvm_defer_call_on_release(struct inode *inode, struct file *file)
{
	struct lkvm_deferred_call *call = file->private_data;

	/* If this fails, the other spares serve, and the next use tries again. */
	lkvm_defer_prepare(call);
	call->function();
	return 0;
}

static const struct file_operations lkvm_defer_call_operations = {
	.owner = THIS_MODULE,
	.release = lkvm_defer_call_on_release,
};

bool lkvm_defer_call(struct lkvm_deferred_call *call)
{
	struct file *file;

	/* The kernel drops this reference once the file's `release` has returned. */
	if (!try_module_get(THIS_MODULE))
		return false;
	file = lkvm_defer_take_spare(call);
	if (!file) {
		module_put(THIS_MODULE);
		return false;
	}
	replace_fops(file, &lkvm_defer_call_operations);
	fput(file);
	return true;
}
