/* SPDX-License-Identifier: GPL-2.0-only */
/* The reports that Trace Compass can run. */
#ifndef LTTNG_KVM_LAMI_ANALYSES_H
#define LTTNG_KVM_LAMI_ANALYSES_H

#include "analysis/report.h"
#include "output/column.h"

struct lami_analysis {
	const char *name, *title;
	const struct column *columns;
	/* The first adds the analysis to a pass, and the second takes its result. */
	struct analysis *(*add)(struct pass *pass, const struct report_options *options);
	struct result *(*result)(struct analysis *analysis);
	struct report_options options;
};

/* Ends with {}. The first is the default. */
const struct lami_analysis *lami_analyses(void);

#endif
