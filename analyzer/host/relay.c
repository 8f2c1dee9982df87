// SPDX-License-Identifier: GPL-2.0-only
#include "host/relay.h"

#include <netinet/tcp.h>
#include <string.h>

#include "host/host.h"

/* A socket can be missed while the list changes under its reader. */
#define MISSES_TO_BELIEVE 3

static bool connected(const char *protocol, unsigned int port)
{
	g_autofree char *sockets = host_read("/proc/net/%s", protocol);
	/* The end of the remote address, and the state that follows it. */
	g_autofree char *wanted = g_strdup_printf(":%04X %02X ", port, TCP_ESTABLISHED);

	return sockets && strstr(sockets, wanted);
}

bool relay_gone(struct relay_watch *watch)
{
	if (connected("tcp", watch->port) || connected("tcp6", watch->port)) {
		watch->last_seen = g_get_real_time();
		watch->misses = 0;
	} else if (watch->last_seen) {
		watch->misses++;
	}
	return watch->misses >= MISSES_TO_BELIEVE;
}
