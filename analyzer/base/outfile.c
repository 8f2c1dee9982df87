// SPDX-License-Identifier: GPL-2.0-only
#include "base/outfile.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

static const int endings[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGXFSZ };
static const char *volatile unfinished;

static void remove_and_end(int number)
{
	if (unfinished)
		unlink(unfinished);
	raise(number);
}

/* Signals are held meanwhile, so that none finds a file that it doesn't know to be ours. */
static FILE *create_until_interrupted(const char *path)
{
	struct sigaction action = { .sa_handler = remove_and_end, .sa_flags = SA_RESETHAND }, old;
	sigset_t held;
	FILE *file;

	sigfillset(&action.sa_mask);
	sigprocmask(SIG_BLOCK, &action.sa_mask, &held);
	for (size_t i = 0; i < G_N_ELEMENTS(endings); i++)
		if (!sigaction(endings[i], NULL, &old) && old.sa_handler != SIG_IGN)
			sigaction(endings[i], &action, NULL);
	file = fopen(path, "wxe");
	unfinished = file ? path : NULL;
	sigprocmask(SIG_SETMASK, &held, NULL);
	return file;
}

FILE *outfile_create(const char *path, GError **err)
{
	FILE *file = strcmp(path, "-") ? create_until_interrupted(path) : stdout;

	if (!file && errno == EEXIST)
		error_put(err, "%s exists already: remove it, or choose another name", path);
	else if (!file)
		error_put(err, "can't create %s: %s", path, g_strerror(errno));
	return file;
}

bool outfile_finish(FILE *file, const char *path, GError **err)
{
	bool failed = fflush(file) || ferror(file);

	if (file != stdout && fclose(file))
		failed = true;
	unfinished = NULL;
	if (!failed)
		return true;
	error_put(err, "can't write %s: %s", path, g_strerror(errno));
	if (strcmp(path, "-") != 0)
		unlink(path);
	return false;
}

void outfile_abandon(FILE *file, const char *path)
{
	if (file == stdout)
		return;
	fclose(file);
	unfinished = NULL;
	unlink(path);
}
