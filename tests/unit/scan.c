// SPDX-License-Identifier: GPL-2.0-only
/*
 * Prints, as lines of tab-separated values, the tables of each print format on standard input.
 * Formats are separated by NUL. A field whose name ends in 8, 16 or 64 has that many bits,
 * "missing" doesn't exist, and any other has 32.
 */
#include <inttypes.h>

#include "tables/print_fmt.h"

static unsigned int field_size(void *context, const char *field)
{
	const char *digits = field + strcspn(field, "0123456789");

	(void)context;
	if (!strcmp(field, "missing"))
		return 0;
	return *digits ? (unsigned int)strtoul(digits, NULL, 10) / 8 : 4;
}

static int print_table(void *context, struct lkvm_print_table *table)
{
	const struct lkvm_enum_use *use = &table->use;
	const struct lkvm_enum_map *map;
	unsigned int i;

	strcpy(table->map->name, "t");
	map = lkvm_enum_set_adopt(context, table->map);
	printf("table\t%s\t%s\t%u\t%" PRIu64 "\t%d\t%s\t%" PRIu64 "\t%d\n", map->name, use->field,
	       use->shift, use->mask, use->is_flags, use->when_field, use->when_value,
	       table->otherwise);
	for (i = 0; i < map->nr_rows; i++)
		printf("row\t%" PRIu64 "\t%s\n", map->rows[i].id, map->rows[i].symbol);
	return lkvm_enum_set_add_use(context, use);
}

int main(void)
{
	char *line = NULL;
	size_t size = 0;

	while (getdelim(&line, &size, '\0', stdin) > 0) {
		struct lkvm_enum_set set = { 0 };
		const struct lkvm_print_fmt_visitor visitor = { field_size, print_table, &set };
		/* An exact copy, so that the sanitizer sees a read past its end. */
		char *format = strdup(line);

		if (!format)
			abort();
		printf("end\t%d\n", lkvm_print_fmt_scan(format, &visitor));
		lkvm_enum_set_deinit(&set);
		free(format);
	}
	free(line);
	return 0;
}
