// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/analysis.h"

static void analysis_destroy(void *data)
{
	struct analysis *analysis = data;

	if (analysis->type->deinit)
		analysis->type->deinit(analysis);
	g_free(analysis);
}

struct pass *pass_create(const struct filter *filter)
{
	struct pass *pass = g_new(struct pass, 1);

	pass->filter = filter ? *filter : (struct filter){};
	pass->model = model_create(filter);
	pass->analyses = g_ptr_array_new_with_free_func(analysis_destroy);
	return pass;
}

void pass_destroy(struct pass *pass)
{
	g_ptr_array_unref(pass->analyses);
	model_destroy(pass->model);
	g_free(pass);
}

void *pass_add(struct pass *pass, const struct analysis_type *type, size_t size)
{
	struct analysis *analysis = g_malloc0(size);

	*analysis = (struct analysis){ type, pass->model };
	g_ptr_array_add(pass->analyses, analysis);
	return analysis;
}

bool pass_read(struct pass *pass, struct trace *trace, GError **err)
{
	return model_read(pass->model, trace, err);
}

bool analysis_check(const struct analysis *analysis, GError **err)
{
	return !analysis->type->check || analysis->type->check(analysis, err);
}

void pass_finish(struct pass *pass)
{
	for (unsigned int i = 0; i < pass->analyses->len; i++) {
		struct analysis *analysis = pass->analyses->pdata[i];

		if (analysis->type->finish)
			analysis->type->finish(analysis);
	}
	model_finish(pass->model);
}

bool pass_run(struct pass *pass, struct trace *trace, const struct analysis *required, GError **err)
{
	if (!pass_read(pass, trace, err) || !filter_check_times(&pass->filter, trace, err))
		return false;
	pass_finish(pass);
	return analysis_check(required, err);
}

bool analysis_check_exits(const struct analysis *analysis, GError **err)
{
	return model_require_exits(analysis->model, err);
}
