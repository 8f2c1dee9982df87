// SPDX-License-Identifier: GPL-2.0-only
#include "host/signals.h"

#include <glib.h>
#include <signal.h>

static sigset_t held, original;

void signals_hold(void)
{
	static const int numbers[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE, SIGCHLD };
	struct sigaction hangup;

	sigemptyset(&held);
	for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
		sigaddset(&held, numbers[i]);
	/* A blocked signal is queued even when ignored, which would defeat nohup. */
	if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler == SIG_IGN)
		sigdelset(&held, SIGHUP);
	pthread_sigmask(SIG_BLOCK, &held, &original);
}

void signals_release(void)
{
	const struct timespec now = { 0 };

	while (sigtimedwait(&held, NULL, &now) > 0)
		;
	pthread_sigmask(SIG_SETMASK, &original, NULL);
}

bool signals_wait(int ms)
{
	const struct timespec timeout = { ms / 1000, ms % 1000 * 1000000L };
	int number = sigtimedwait(&held, NULL, &timeout);

	return number > 0 && number != SIGCHLD;
}

void signals_child_setup(void *unused)
{
	pthread_sigmask(SIG_SETMASK, &original, NULL);
}
