/* SPDX-License-Identifier: GPL-2.0-only */
/* Asks QEMUs for their maps of devices, and writes those as facts. A failure is a warning. */
#ifndef LTTNG_KVM_HOST_QEMU_MAPS_H
#define LTTNG_KVM_HOST_QEMU_MAPS_H

#include "host/facts.h"

struct qemu_maps_config {
	GPtrArray *sockets; /* each VM:SOCKET, or SOCKET alone; may be NULL */
	bool libvirt;
};

struct qemu_maps;

/*
 * Call before tracing starts, so that the trace doesn't show QEMU at work on its answer. It waits
 * for a second at most, and later answers come in qemu_maps_poll(). `pids` is as in base/ids.h.
 * Returns NULL if there is nothing to ask, and the others then do nothing.
 */
struct qemu_maps *qemu_maps_ask(const struct qemu_maps_config *config, struct facts *facts,
				const GArray *pids);
void qemu_maps_destroy(struct qemu_maps *maps);

/* Writes all the maps that have come. Call after the start, and before each snapshot. */
void qemu_maps_write(struct qemu_maps *maps);
/* Call often after that. It doesn't wait. */
void qemu_maps_poll(struct qemu_maps *maps);
/* Warns of each QEMU that has not answered, and stops asking. */
void qemu_maps_give_up(struct qemu_maps *maps);

#endif
