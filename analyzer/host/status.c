// SPDX-License-Identifier: GPL-2.0-only
#include "host/status.h"

#include <stdio.h>
#include <termios.h>
#include <unistd.h>

#include "base/text.h"

static bool shown;

struct size_text size_text(uint64_t bytes)
{
	g_autofree char *text = g_format_size_full(bytes, G_FORMAT_SIZE_IEC_UNITS);
	g_autofree char *ascii = g_str_to_ascii(text, "C"); /* it has a no-break space */
	struct size_text size;

	g_strlcpy(size.text, ascii, sizeof(size.text));
	return size;
}

void say(const char *format, ...)
{
	g_autofree char *line = NULL, *safe = NULL;
	va_list args;

	va_start(args, format);
	line = g_strdup_vprintf(format, args);
	va_end(args);
	safe = text_safe(line);
	status_clear();
	fprintf(stderr, "%s\n", safe);
}

void status_show(const char *text)
{
	struct termios terminal;

	/* A terminal in raw mode has been taken over, by a guest's console for one. */
	if (tcgetattr(STDERR_FILENO, &terminal) || !(terminal.c_lflag & ICANON) ||
	    !g_strcmp0(g_getenv("TERM"), "dumb"))
		return;
	fprintf(stderr, "\r%s\033[K", text);
	shown = true;
}

void status_clear(void)
{
	if (shown)
		fputs("\r\033[K", stderr);
	shown = false;
}
