// SPDX-License-Identifier: GPL-2.0-only
/* The input is a guest's ftrace text. */
#include <stdio.h>

#include "model/clocks/ftrace.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(GStringChunk) strings = g_string_chunk_new(256);
	g_autoptr(GArray) events = NULL;
	g_autoptr(GError) err = NULL;
	FILE *file = fopen("guest.txt", "we");

	g_assert(file && fwrite(data, 1, size, file) == size && !fclose(file));
	events = ftrace_read("guest.txt", strings, &err);
	g_assert(!events != !err);
	return 0;
}
