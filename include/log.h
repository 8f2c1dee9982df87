/* SPDX-License-Identifier: GPL-2.0-only */
/* Kbuild includes this first in every file, so that each log line names us. */
#ifndef LTTNG_KVM_LOG_H
#define LTTNG_KVM_LOG_H

#define pr_fmt(format) "lttng-kvm: " format

#endif
