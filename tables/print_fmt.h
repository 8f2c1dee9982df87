/* SPDX-License-Identifier: GPL-2.0-only */
/* Finds the tables in a kernel event's print format. */
#ifndef LTTNG_KVM_TABLES_PRINT_FMT_H
#define LTTNG_KVM_TABLES_PRINT_FMT_H

#include "tables/enum_map.h"

/* One call of __print_symbolic() or __print_flags(). */
struct lkvm_print_table {
	struct lkvm_enum_use use; /* without event, part and map */
	bool otherwise; /* it applies when when_field does not equal when_value */
	struct lkvm_enum_map *map; /* unnamed, and never empty */
};

struct lkvm_print_fmt_visitor {
	/* The size in bytes of an integer field; 0 if the event has no such field. */
	unsigned int (*field_size)(void *context, const char *field);
	/* Takes over table->map. An error ends the scan. */
	int (*table)(void *context, struct lkvm_print_table *table);
	void *context;
};

/*
 * Ids and masks are cut to their field's width. Returns how many rows or whole tables were left
 * out because they are not understood, or a negative error.
 */
int lkvm_print_fmt_scan(const char *format, const struct lkvm_print_fmt_visitor *visitor);

#endif
