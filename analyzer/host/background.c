// SPDX-License-Identifier: GPL-2.0-only
#include "host/background.h"

/* The thread and its caller each hold a reference. */
struct background {
	background_fn *call;
	void *argument;
	char *text;
	GAsyncQueue *returned; /* gets one item, once `text` is set */
	GThread *thread; /* the caller's; NULL once it has been joined */
};

static void clear(void *data)
{
	struct background *job = data;

	g_async_queue_unref(job->returned);
	g_free(job->text);
}

static void *run(void *data)
{
	struct background *job = data;

	job->text = job->call(job->argument);
	g_async_queue_push(job->returned, job);
	g_atomic_rc_box_release_full(job, clear);
	return NULL;
}

struct background *background_start(background_fn *call, void *argument)
{
	struct background *job = g_atomic_rc_box_new0(struct background);

	*job = (struct background){ call, argument, .returned = g_async_queue_new() };
	job->thread = g_thread_try_new("background", run, g_atomic_rc_box_acquire(job), NULL);
	if (!job->thread)
		run(job);
	return job;
}

bool background_wait(struct background *job, int ms)
{
	if (job->thread && g_async_queue_timeout_pop(job->returned, ms * G_TIME_SPAN_MILLISECOND))
		g_thread_join(g_steal_pointer(&job->thread));
	return !job->thread;
}

const char *background_text(const struct background *job)
{
	return job->thread ? NULL : job->text;
}

void background_destroy(struct background *job)
{
	if (job->thread)
		g_thread_unref(job->thread);
	g_atomic_rc_box_release_full(job, clear);
}
