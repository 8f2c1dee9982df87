/* SPDX-License-Identifier: GPL-2.0-only */
/* The C expressions that print formats use to select and name values. */
#ifndef LTTNG_KVM_TABLES_EXPRESSION_H
#define LTTNG_KVM_TABLES_EXPRESSION_H

#include "tables/platform.h"

enum lkvm_expression_kind {
	LKVM_EXPRESSION_CONSTANT, /* value */
	LKVM_EXPRESSION_BITS, /* (REC->field >> shift) & value */
	LKVM_EXPRESSION_TEST, /* REC->field == value */
};

struct lkvm_expression {
	u64 value;
	const char *field; /* where its name starts in the text */
	unsigned char kind;
	unsigned char shift;
	/* A constant's C type, which decides how it widens. */
	bool is_long;
	bool is_unsigned;
};

/* Reads as much as forms an expression. After a failure `*at` is somewhere inside it. */
bool lkvm_expression_parse(const char **at, struct lkvm_expression *result);

#endif
