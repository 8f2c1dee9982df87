// SPDX-License-Identifier: GPL-2.0-only
#include "trace/babeltrace/trial.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "trace/babeltrace/read.h"

#define TRIAL_STALL_SECONDS 60
#define TRIAL_MEMORY ((rlim_t)2 << 30)

static void *bind_nothing(void *data, const struct event_class *class)
{
	return NULL;
}

static void restart_timer(void)
{
	alarm(TRIAL_STALL_SECONDS);
}

/* Writes "HOSTNAME\nIDENTITY" or an error, and exits. */
static G_GNUC_NORETURN void run_trial(struct trace *trace, int answer)
{
	const struct trace_sink sink = { .bind = bind_nothing };
	int null = open("/dev/null", O_WRONLY | O_CLOEXEC);
	GError *err = NULL;
	struct feed feed;

	dup2(null, STDOUT_FILENO);
	dup2(null, STDERR_FILENO);
	setrlimit(RLIMIT_CORE, &(struct rlimit){});
	setrlimit(RLIMIT_DATA, &(struct rlimit){ TRIAL_MEMORY, TRIAL_MEMORY });
	restart_timer();
	feed_init(&feed, trace, &sink);
	if (babeltrace_read(trace, &feed, restart_timer, &err)) {
		dprintf(answer, "%.255s\n%.512s", trace->hostname,
			trace->identity ? trace->identity : "");
		_exit(EXIT_SUCCESS);
	}
	dprintf(answer, "%.512s", err->message);
	_exit(EXIT_FAILURE);
}

bool babeltrace_try(struct trace *trace, GError **err)
{
	char answer[1024] = "", *identity;
	int fds[2], status = -1;
	pid_t child;

	if (pipe2(fds, O_CLOEXEC))
		return error_set(err, "can't make a pipe: %s", g_strerror(errno));
	child = fork();
	if (!child)
		run_trial(trace, fds[1]);
	close(fds[1]);
	if (child > 0)
		TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
	if (read(fds[0], answer, sizeof(answer) - 1) < 0)
		status = -1;
	close(fds[0]);
	identity = strchr(answer, '\n');
	if (status || !identity)
		return error_set(err, "%s",
				 answer[0] ? answer : "libbabeltrace2 crashes or hangs on it");
	*identity++ = '\0';
	g_free(trace->hostname);
	trace->hostname = text_safe(answer);
	trace->identity = *identity ? g_strdup(identity) : NULL;
	return true;
}
