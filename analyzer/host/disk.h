/* SPDX-License-Identifier: GPL-2.0-only */
/* The folders that LTTng writes for us. None of these follows a link below `path`. */
#ifndef LTTNG_KVM_HOST_DISK_H
#define LTTNG_KVM_HOST_DISK_H

#include <stdint.h>

/* Bytes in the files below `path`. */
uint64_t disk_used(const char *path);
/* Bytes that can still be written there; UINT64_MAX if the file system doesn't say. */
uint64_t disk_free(const char *path);
void disk_remove(const char *path);

#endif
