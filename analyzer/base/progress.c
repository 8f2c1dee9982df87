// SPDX-License-Identifier: GPL-2.0-only
#include "base/progress.h"

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

#define WIDTH 30
#define FIRST_DELAY_US 300000
#define PERIOD_US 100000

static GMutex lock;
static gint64 due;
static bool visible;

void progress_show(double fraction)
{
	static const char bar[WIDTH + 1] = "##############################";
	gint64 now = g_get_monotonic_time();

	fraction = CLAMP(fraction, 0, 1);
	g_mutex_lock(&lock);
	if (!due) {
		due = isatty(STDERR_FILENO) ? now + FIRST_DELAY_US : G_MAXINT64;
	} else if (now >= due) {
		fprintf(stderr, "\rReading [%-*.*s] %3.0f%%", WIDTH, (int)(fraction * WIDTH), bar,
			fraction * 100);
		visible = true;
		due = now + PERIOD_US;
	}
	g_mutex_unlock(&lock);
}

void progress_clear(void)
{
	g_mutex_lock(&lock);
	if (visible)
		fputs("\r\033[K", stderr);
	visible = false;
	g_mutex_unlock(&lock);
}
