/* SPDX-License-Identifier: GPL-2.0-only */
/* LTTng's index of a stream's file. Packets describe themselves, so it only shows what is gone. */
#ifndef LTTNG_KVM_TRACE_INDEX_H
#define LTTNG_KVM_TRACE_INDEX_H

#include <stdbool.h>
#include <stdint.h>

#define INDEX_FOLDER "index"
#define INDEX_SUFFIX ".idx"

/* All zeroes if there is no index. */
struct stream_index {
	bool exists;
	uint64_t file_size; /* up to the end of the last packet that it lists */
	bool has_sequence;
	uint64_t first_sequence;
};

struct stream_index stream_index_read(const char *folder, const char *stream_name);

#endif
