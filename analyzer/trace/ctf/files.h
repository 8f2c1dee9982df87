/* SPDX-License-Identifier: GPL-2.0-only */
/* Sorts the files of a trace's folders into streams. */
#ifndef LTTNG_KVM_TRACE_CTF_FILES_H
#define LTTNG_KVM_TRACE_CTF_FILES_H

#include "trace/ctf/stream.h"

/* Returns the streams by a name that stays the same from chunk to chunk, or NULL on failure. */
GTree *ctf_files_find(const struct trace *trace, bool quiet, GError **err);

#endif
