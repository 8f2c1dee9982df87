/* SPDX-License-Identifier: GPL-2.0-only */
/* A progress bar on standard error, if that is a terminal and the work is long. */
#ifndef LTTNG_KVM_BASE_PROGRESS_H
#define LTTNG_KVM_BASE_PROGRESS_H

void progress_show(double fraction);
void progress_clear(void);

#endif
