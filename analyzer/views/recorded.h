/* SPDX-License-Identifier: GPL-2.0-only */
/* What `record` says at its end, on standard error. */
#ifndef LTTNG_KVM_VIEWS_RECORDED_H
#define LTTNG_KVM_VIEWS_RECORDED_H

#include "host/recording.h"

/* For a recording that started. Fails if its trace can't be read back. */
bool recorded_summarize(const struct recording_config *config,
			const struct recording_outcome *outcome, GError **err);

#endif
