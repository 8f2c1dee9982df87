/* SPDX-License-Identifier: GPL-2.0-only */
/* Every event as a line of text, with its fields decoded. */
#ifndef LTTNG_KVM_VIEWS_LISTING_H
#define LTTNG_KVM_VIEWS_LISTING_H

#include "model/model.h"

/* The lists may be NULL. */
struct listing_options {
	GPtrArray *events, *excluded; /* patterns of events' names, and lists of them with commas */
	bool no_tables;
	GPtrArray *guests; /* each of VM:FILE */
};

/* Writes to standard output as it reads, and ends with what was lost. */
bool listing_print(struct trace *trace, const struct filter *filter,
		   const struct listing_options *options, GError **err);

#endif
