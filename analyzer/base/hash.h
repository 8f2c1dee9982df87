/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef LTTNG_KVM_BASE_HASH_H
#define LTTNG_KVM_BASE_HASH_H

#include <glib.h>
#include <stdint.h>

/* For keys that use all 64 bits. Before GLib 2.76, g_int64_hash() drops the upper half. */
static inline guint hash_u64(const void *key)
{
	return (*(const uint64_t *)key * 0x9e3779b97f4a7c15ULL) >> 32;
}

#endif
