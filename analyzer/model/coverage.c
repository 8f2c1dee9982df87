// SPDX-License-Identifier: GPL-2.0-only
/* When each event was being recorded, and on which CPUs. */
#include "model/private.h"

bool cpu_is_whole(const struct model *model, int cpu, int64_t begin, int64_t end)
{
	return model_trusts(model, begin, end);
}

bool thread_is_whole(const struct model *model, const struct thread *thread, int64_t begin,
		     int64_t end)
{
	return model_trusts(model, begin, end);
}

void model_next_interval(struct model *model)
{
	loss_deinit(&model->loss);
	loss_init(&model->loss);
	model->loss.gaps = g_hash_table_size(model->private->gaps);
}
