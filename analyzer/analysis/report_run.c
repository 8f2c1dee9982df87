// SPDX-License-Identifier: GPL-2.0-only
/* Reads many traces at once, each into a model of its own. */
#include "analysis/report.h"
#include "base/progress.h"

struct job {
	struct trace *trace;
	struct model *model;
	struct report *report;
	GError *error;
	struct fleet *fleet;
	int permille;
};

struct fleet {
	struct job *jobs;
	unsigned int count;
	int next, permille;
};

static void show_progress(void *data, double fraction)
{
	struct job *job = data;
	int step = (int)(fraction * 1000) - job->permille;

	job->permille += step;
	progress_show((g_atomic_int_add(&job->fleet->permille, step) + step) /
		      (1000.0 * job->fleet->count));
}

static void *work(void *data)
{
	struct fleet *fleet = data;
	unsigned int i;

	while ((i = g_atomic_int_add(&fleet->next, 1)) < fleet->count)
		model_read(fleet->jobs[i].model, fleet->jobs[i].trace, &fleet->jobs[i].error);
	return NULL;
}

static void read_all(struct fleet *fleet)
{
	g_autoptr(GPtrArray) threads =
		g_ptr_array_new_with_free_func((GDestroyNotify)(void (*)(void))g_thread_join);

	for (unsigned int i = 1; i < MIN(fleet->count, g_get_num_processors()); i++) {
		GThread *thread = g_thread_try_new("reader", work, fleet, NULL);

		if (thread)
			g_ptr_array_add(threads, thread);
	}
	work(fleet);
}

/* One idle host doesn't spoil a fleet's report, but a trace that can't be read does. */
static bool check_all(const struct fleet *fleet, GError **err)
{
	unsigned int unusable = 0;

	for (unsigned int i = 0; i < fleet->count; i++) {
		const struct job *job = &fleet->jobs[i];
		const char *path =
			fleet->count > 1 ? job->trace->folders->pdata[0] : job->trace->path;
		g_autoptr(GError) lack = NULL;

		if (job->error)
			return error_set(err, "%s: %s", path, job->error->message);
		model_finish(job->model);
		if (report_check(job->report, &lack))
			continue;
		if (++unusable == fleet->count)
			return error_set(err, "%s: %s", path, lack->message);
		warning("%s: %s", path, lack->message);
	}
	return true;
}

json_object *report_run(char *const *paths, int nr_paths, const struct filter *filter,
			const struct report_options *options, GError **err)
{
	g_autoptr(GPtrArray) traces = traces_open(paths, nr_paths, err);
	struct report **reports;
	json_object *document = NULL;
	struct fleet fleet = {};

	if (!traces)
		return NULL;
	fleet.count = traces->len;
	fleet.jobs = g_new0(struct job, fleet.count);
	reports = g_new(struct report *, fleet.count);
	for (unsigned int i = 0; i < fleet.count; i++) {
		struct job *job = &fleet.jobs[i];

		*job = (struct job){ .trace = traces->pdata[i],
				     .model = model_create(filter),
				     .fleet = &fleet };
		job->model->progress = show_progress;
		job->model->progress_data = job;
		reports[i] = job->report = report_create(job->model, options);
	}
	read_all(&fleet);
	if (check_all(&fleet, err))
		document = report_document(reports, fleet.count);
	for (unsigned int i = 0; i < fleet.count; i++) {
		report_destroy(fleet.jobs[i].report);
		model_destroy(fleet.jobs[i].model);
		g_clear_error(&fleet.jobs[i].error);
	}
	g_free(reports);
	g_free(fleet.jobs);
	return document;
}
