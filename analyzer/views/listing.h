/* SPDX-License-Identifier: GPL-2.0-only */
/* Every event as a line of text, with its fields decoded. */
#ifndef LTTNG_KVM_VIEWS_LISTING_H
#define LTTNG_KVM_VIEWS_LISTING_H

#include "model/model.h"

/*
 * Writes to standard output as it reads, and ends with what was lost. `guest_specs` has a
 * VM:FILE for each guest whose own events are to be merged in, or is NULL.
 */
bool listing_print(struct trace *trace, const struct filter *filter, GPtrArray *guest_specs,
		   GError **err);

#endif
