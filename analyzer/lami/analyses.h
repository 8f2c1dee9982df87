/* SPDX-License-Identifier: GPL-2.0-only */
/* The reports that Trace Compass can run. */
#ifndef LTTNG_KVM_LAMI_ANALYSES_H
#define LTTNG_KVM_LAMI_ANALYSES_H

#include "analysis/report.h"
#include "output/output.h"

struct lami_analysis {
	const char *name, *title;
	const struct column *columns;
	/* Reads the trace into a new model, and returns the report's document. */
	json_object *(*run)(const struct lami_analysis *analysis, struct model *model,
			    struct trace *trace, GError **err);
	struct report_options options;
};

/* Ends with {}. The first is the default. */
extern const struct lami_analysis lami_analyses[];

#endif
