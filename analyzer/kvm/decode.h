/* SPDX-License-Identifier: GPL-2.0-only */
/* An event's fields as safe text, for `print`, `slowest` and the babeltrace2 plugin. */
#ifndef LTTNG_KVM_KVM_DECODE_H
#define LTTNG_KVM_KVM_DECODE_H

#include "kvm/names.h"

/*
 * Appends what an integer means: by the trace's tables, else by the field's CTF enumeration, else
 * by our own lists. False if none of them has a meaning for it.
 */
bool decode_meaning(const struct names *names, const struct event *event, const struct field *field,
		    GString *out);
/* Appends `name=value (meaning)` for each field. vm_pid and vm_tid only if `with_thread`. */
void decode_fields(const struct names *names, const struct event *event, bool with_thread,
		   GString *out);

#endif
