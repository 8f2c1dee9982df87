/* SPDX-License-Identifier: GPL-2.0-only */
/* Writes what advice depends on as facts: KVM's parameters, and each VM's manager. */
#ifndef LTTNG_KVM_HOST_SETTINGS_H
#define LTTNG_KVM_HOST_SETTINGS_H

#include "host/facts.h"

struct settings;

/* `pids` is as in base/ids.h. Returns NULL if `facts` is, and the others then do nothing. */
struct settings *settings_create(struct facts *facts, const GArray *pids);
void settings_destroy(struct settings *settings);

/* Writes all that is known. Call after the start, and before each snapshot. */
void settings_write(struct settings *settings);
/* Call often. It writes the managers of new VMs. */
void settings_poll(struct settings *settings);

#endif
