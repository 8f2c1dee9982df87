/* SPDX-License-Identifier: GPL-2.0-only */
/* The objects of LAMI 1.0, the protocol of Trace Compass's external analyses. */
#ifndef LTTNG_KVM_LAMI_PROTOCOL_H
#define LTTNG_KVM_LAMI_PROTOCOL_H

#include "lami/analyses.h"
#include "output/json.h"

#define LAMI_MAJOR 1
#define LAMI_MINOR 0

json_object *lami_metadata(const struct lami_analysis *analysis);
/* The first `limit` of the result's rows, and a second table if anything was lost. */
json_object *lami_results(const struct lami_analysis *analysis, const struct result *result,
			  size_t limit);
json_object *lami_error(const char *message);

#endif
