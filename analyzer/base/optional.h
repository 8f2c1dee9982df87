/* SPDX-License-Identifier: GPL-2.0-only */
/* Numbers that may be unknown. All zeroes is unknown, which output shows as null or a dash. */
#ifndef LTTNG_KVM_BASE_OPTIONAL_H
#define LTTNG_KVM_BASE_OPTIONAL_H

#include <stdbool.h>
#include <stdint.h>

struct optional_int {
	bool known;
	int64_t value;
};

struct optional_uint {
	bool known;
	uint64_t value;
};

struct optional_real {
	bool known;
	double value;
};

/* The value of an unknown number is 0. */
static inline struct optional_int optional_int(bool known, int64_t value)
{
	return (struct optional_int){ known, known ? value : 0 };
}

static inline struct optional_uint optional_uint(bool known, uint64_t value)
{
	return (struct optional_uint){ known, known ? value : 0 };
}

static inline struct optional_real optional_real(bool known, double value)
{
	return (struct optional_real){ known, known ? value : 0 };
}

#endif
