// SPDX-License-Identifier: GPL-2.0-only
#include "base/ids.h"

#include <inttypes.h>

GArray *ids_create(void)
{
	return g_array_new(false, false, sizeof(int64_t));
}

void ids_add(GArray **ids, int64_t id)
{
	if (!*ids)
		*ids = ids_create();
	if (!ids_select(*ids, id))
		g_array_append_val(*ids, id);
}

bool ids_parse(const char *text, int64_t min, GArray **ids, GError **err)
{
	g_auto(GStrv) words = g_strsplit_set(text, ", \t\r\n", -1);
	bool any = false;
	int64_t id;

	for (char **word = words; *word; word++) {
		if (!**word)
			continue;
		if (!g_ascii_string_to_signed(*word, 10, min, INT32_MAX, &id, NULL))
			return error_set(err, "'%s' is not a number from %" PRId64 " to %d", *word,
					 min, INT32_MAX);
		ids_add(ids, id);
		if (*ids && (*ids)->len > IDS_MAX)
			return error_set(err, "the limit is %d numbers", IDS_MAX);
		any = true;
	}
	return any || error_set(err, "'%s' is not a number, or a list of them", text);
}

char *ids_text(const GArray *ids)
{
	GString *text = g_string_new(NULL);

	for (unsigned int i = 0; i < ids->len; i++)
		g_string_append_printf(text, "%s%" PRId64, i ? ", " : "", ids_at(ids, i));
	return g_string_free(text, false);
}
