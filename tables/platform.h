/* SPDX-License-Identifier: GPL-2.0-only */
/* What tables/ needs from its surroundings, which are the kernel or a C library. */
#ifndef LTTNG_KVM_TABLES_PLATFORM_H
#define LTTNG_KVM_TABLES_PLATFORM_H

#ifdef __KERNEL__
#include <linux/ctype.h>
#include <linux/errno.h>
#include <linux/kernel.h>
#include <linux/slab.h>
#include <linux/string.h>
#include <linux/types.h>

#include "fault.h"

#define lkvm_table_zalloc(size) lkvm_fallible(NULL, kzalloc(size, GFP_KERNEL))
#define lkvm_table_realloc(block, size) lkvm_fallible(NULL, krealloc(block, size, GFP_KERNEL))
#define lkvm_table_strdup(text) lkvm_fallible(NULL, kstrdup(text, GFP_KERNEL))
#define lkvm_table_free(block) kfree(block)
#else
#include <ctype.h>
#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef uint32_t u32;
typedef uint64_t u64;
typedef int32_t s32;
typedef int64_t s64;

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

#define lkvm_table_zalloc(size) calloc(1, size)
#define lkvm_table_realloc(block, size) realloc(block, size)
#define lkvm_table_strdup(text) strdup(text)
#define lkvm_table_free(block) free(block)
#endif

#endif
