/* SPDX-License-Identifier: GPL-2.0-only */
/* Asks one QEMU's monitor one question, through its QMP socket or through virsh. Nothing blocks. */
#ifndef LTTNG_KVM_HOST_MONITOR_H
#define LTTNG_KVM_HOST_MONITOR_H

#include <stdint.h>

#include "base/error.h"

struct monitor;

/* `command` is one of the human monitor's, and must outlive the monitor. */
struct monitor *monitor_ask_socket(const char *path, const char *command, GError **err);
struct monitor *monitor_ask_libvirt(const char *domain, const char *command, GError **err);
/* Gives up, if it has not answered. */
void monitor_destroy(struct monitor *monitor);

/* The process that made the socket, or 0. */
int32_t monitor_peer(const struct monitor *monitor);
/* Call monitor_read() when this can be read. */
int monitor_fd(const struct monitor *monitor);
/* Sets *answer, which the caller frees, once all of it has come. */
bool monitor_read(struct monitor *monitor, char **answer, GError **err);

#endif
