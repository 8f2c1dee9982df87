/* SPDX-License-Identifier: GPL-2.0-only */
/* A choice of ids, such as --pid makes: a GArray of int64_t, or NULL for every id. */
#ifndef LTTNG_KVM_BASE_IDS_H
#define LTTNG_KVM_BASE_IDS_H

#include <stdint.h>

#include "base/error.h"

#define IDS_MAX 256

#define ids_at(ids, index) g_array_index(ids, int64_t, index)

static inline bool ids_select(const GArray *ids, int64_t id)
{
	if (!ids)
		return true;
	for (unsigned int i = 0; i < ids->len; i++)
		if (ids_at(ids, i) == id)
			return true;
	return false;
}

/* A choice of no id. */
GArray *ids_create(void);
/* Makes the array if *ids is NULL. An id is kept once. */
void ids_add(GArray **ids, int64_t id);
/* Adds "1", "1,2" or "1 2", as pidof and pgrep print them. Each is from `min` to INT32_MAX. */
bool ids_parse(const char *text, int64_t min, GArray **ids, GError **err);
/* "1, 2". The caller frees it. */
char *ids_text(const GArray *ids);

#endif
