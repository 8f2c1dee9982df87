/* SPDX-License-Identifier: GPL-2.0-only */
/* The data behind the page. */
#ifndef LTTNG_KVM_VIEWS_PAGE_SUMMARY_H
#define LTTNG_KVM_VIEWS_PAGE_SUMMARY_H

#include <json.h>

#include "model/model.h"

/*
 * Reads the trace. "views" has one for all VMs, then one for each VM, busiest first, for as many
 * as fit in the page.
 */
json_object *summary_read(struct trace *trace, const struct filter *filter, GError **err);

#endif
