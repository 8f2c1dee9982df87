/* SPDX-License-Identifier: GPL-2.0-only */
/* Integers of 1, 2, 4 or 8 bytes at any address, in the host's byte order. */
#ifndef LTTNG_KVM_UNPADDED_H
#define LTTNG_KVM_UNPADDED_H

#include <linux/types.h>

union lkvm_unpadded {
	u8 byte;
	u16 half;
	u32 word;
	u64 whole;
} __packed __attribute__((__may_alias__));

static __always_inline u64 lkvm_unpadded_read(const void *address, unsigned int size,
					      bool is_signed)
{
	const union lkvm_unpadded *at = address;

	if (size == 4)
		return is_signed ? (u64)(s32)at->word : at->word;
	if (size == 8)
		return at->whole;
	if (size == 2)
		return is_signed ? (u64)(s16)at->half : at->half;
	return is_signed ? (u64)(s8)at->byte : at->byte;
}

static __always_inline void lkvm_unpadded_write(void *address, unsigned int size, u64 value)
{
	union lkvm_unpadded *at = address;

	if (size == 4)
		at->word = value;
	else if (size == 8)
		at->whole = value;
	else if (size == 2)
		at->half = value;
	else
		at->byte = value;
}

#endif
