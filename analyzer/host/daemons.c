// SPDX-License-Identifier: GPL-2.0-only
#include "host/daemons.h"

#include <inttypes.h>

#include "host/host.h"

void daemons_list(GArray **pids)
{
	static const char *const names[] = { "lttng-sessiond", "lttng-consumerd", "lttng-relayd",
					     "lttng-runas", NULL };
	g_autoptr(GArray) all = host_list_processes();

	for (unsigned int i = 0; i < all->len; i++) {
		g_autofree char *comm = host_read("/proc/%" PRId64 "/comm", ids_at(all, i));

		if (comm && g_strv_contains(names, comm))
			ids_add(pids, ids_at(all, i));
	}
}
