/* SPDX-License-Identifier: GPL-2.0-only */
/* How `print --guest` gets the lines that it merges with the host's events. */
#ifndef LTTNG_KVM_CLI_COMMANDS_PRINT_H
#define LTTNG_KVM_CLI_COMMANDS_PRINT_H

#include "model/model.h"

struct print_guests {
	/* `specs` holds each PID:FILE. May read the trace. Returns NULL on failure. */
	void *(*open)(struct trace *trace, GPtrArray *specs, GError **err);
	/* The next line, as safe text, in order of host time. False at the end. */
	bool (*next)(void *state, int64_t *time, int32_t *pid, uint32_t *vcpu, GString *line);
	void (*close)(void *state);
};

/* Defined in timesync/. */
extern const struct print_guests print_guests;

#endif
