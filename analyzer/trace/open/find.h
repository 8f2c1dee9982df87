/* SPDX-License-Identifier: GPL-2.0-only */
/* Searches a folder for traces. */
#ifndef LTTNG_KVM_TRACE_OPEN_FIND_H
#define LTTNG_KVM_TRACE_OPEN_FIND_H

#include "base/error.h"

/* The folders at or under `path` that have a metadata file, as char *. NULL if there is none. */
GPtrArray *trace_folders_find(const char *path, GError **err);

#endif
