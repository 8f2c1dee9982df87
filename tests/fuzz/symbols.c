// SPDX-License-Identifier: GPL-2.0-only
/* The input is a guest's kallsyms, System.map or vmlinux. */
#include <stdio.h>

#include "kvm/symbols.h"

/* The index must agree with the list of functions, at both ends of each. */
static void check(const struct symbols *symbols)
{
	for (unsigned int i = 0; i < symbols->functions->len; i++) {
		const struct symbol *symbol = &g_array_index(symbols->functions, struct symbol, i);
		uint64_t last = symbol->start + MIN(symbol->size - 1, UINT64_MAX - symbol->start);

		g_assert(symbol->size && strlen(symbol->name) <= SYMBOL_NAME_MAX);
		g_assert(symbols_find(symbols, symbol->start) == symbol);
		g_assert(symbols_find(symbols, last) == symbol);
		g_assert(symbols_find(symbols, last + 1) != symbol);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	FILE *file = fopen("symbols", "we");
	g_autoptr(GError) err = NULL;
	struct symbols *symbols;

	g_assert(file && fwrite(data, 1, size, file) == size && !fclose(file));
	symbols = symbols_load("symbols", &err);
	g_assert(!symbols != !err);
	g_ptr_array_unref(warnings_take());
	if (symbols) {
		check(symbols);
		symbols_destroy(symbols);
	}
	return 0;
}
