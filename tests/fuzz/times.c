// SPDX-License-Identifier: GPL-2.0-only
/* The input is a time or a duration. A time that is accepted must survive being printed. */
#include "base/times.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *text = g_strndup((const char *)data, size);
	struct time_spec spec, again;
	uint64_t ns;

	if (duration_parse(text, &ns, NULL))
		g_assert(ns <= TIME_MAX && duration_text(ns).text[0]);
	if (time_parse(text, &spec, NULL) && spec.ns < TIME_MAX - NS_PER_SECOND)
		g_assert(time_parse(time_text(spec.ns).text, &again, NULL) && again.ns == spec.ns);
	return 0;
}
