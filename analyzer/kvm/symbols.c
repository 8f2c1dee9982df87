// SPDX-License-Identifier: GPL-2.0-only
#include "kvm/symbols.h"

#include <elf.h>
#include <errno.h>
#include <stdio.h>

#include "base/huge.h"

#define MAX_TEXT_MIB 128
#define BLOCK 65536
/*
 * A text file has no sizes, so a function ends at the next symbol. After a module's last function
 * that can be far away, and what lies between is someone else's. No function is as long as this.
 */
#define MAX_FUNCTION_SIZE (128 * 1024)
#define MIN_PAGE_SIZE 4096

static bool is_function(const char *name, char type)
{
	/* These have the type of a function, and mark where code ends. */
	if (name[0] == '_' && (!strcmp(name, "_etext") || !strcmp(name, "_einittext")))
		return false;
	return type == 't' || type == 'T' || type == 'w' || type == 'W';
}

bool symbols_add(struct symbols *symbols, struct symbol symbol, char type, GError **err)
{
	/* Local labels and the marks of arm64's and RISC-V's assemblers lie inside functions. */
	if (symbol.name[0] == '$' || !strncmp(symbol.name, ".L", 2))
		return true;
	if (symbols->functions->len >= SYMBOLS_MAX)
		return error_set(err, "%s has more than the limit of %d symbols", symbols->path,
				 SYMBOLS_MAX);
	if (is_function(symbol.name, type)) {
		symbol.is_global = g_ascii_isupper(type);
		symbol.name = g_string_chunk_insert(symbols->strings, symbol.name);
		if (symbol.module)
			symbol.module =
				g_string_chunk_insert_const(symbols->strings, symbol.module);
	} else {
		symbol = (struct symbol){ .start = symbol.start };
	}
	g_array_append_val(symbols->functions, symbol);
	return true;
}

/* Of the names at one address, "memcpy" comes before "__memcpy", and a section's mark is last. */
static int by_address(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	if (a->start != b->start)
		return a->start < b->start ? -1 : 1;
	if (!a->name || !b->name)
		return !a->name - !b->name;
	if (!a->size != !b->size)
		return !a->size - !b->size;
	if (strspn(a->name, "_") != strspn(b->name, "_"))
		return (int)strspn(a->name, "_") - (int)strspn(b->name, "_");
	return a->is_global != b->is_global ? b->is_global - a->is_global
					    : strcmp(a->name, b->name);
}

static uint32_t size_of(const struct symbols *symbols, const struct symbol *symbol,
			const struct symbol *next)
{
	uint64_t size = symbol->size ?: MAX_FUNCTION_SIZE;

	if (next)
		return MIN(size, next->start - symbol->start);
	if (symbol->size || symbols->is_cut)
		return symbol->size;
	/* Nothing marks the end of the last one, but its module shares no page with another. */
	return MIN_PAGE_SIZE - symbol->start % MIN_PAGE_SIZE;
}

/* kallsyms is in order but for its modules, and sorting only those saves most of the time. */
static void sort(struct symbol *all, unsigned int count)
{
	uint64_t lowest = UINT64_MAX; /* of those after the part that is in order */
	unsigned int sorted = 0;

	while (sorted < count && (!sorted || all[sorted - 1].start <= all[sorted].start))
		sorted++;
	for (unsigned int i = sorted; i < count; i++)
		lowest = MIN(lowest, all[i].start);
	while (sorted && all[sorted - 1].start > lowest)
		sorted--;
	if (sorted < count)
		qsort(all + sorted, count - sorted, sizeof(*all), by_address);
}

/* Leaves one function at each address, with its size. */
static void index_functions(struct symbols *symbols)
{
	struct symbol *all = (void *)symbols->functions->data;
	unsigned int count = symbols->functions->len, kept = 0;
	struct extent *extents;

	sort(all, count);
	for (unsigned int i = 0, next; i < count; i = next) {
		for (next = i + 1; next < count && all[next].start == all[i].start; next++)
			if (by_address(&all[next], &all[i]) < 0)
				all[i] = all[next];
		all[i].size = size_of(symbols, &all[i], next < count ? &all[next] : NULL);
		if (all[i].name && all[i].size)
			all[kept++] = all[i];
	}
	g_array_set_size(symbols->functions, kept);
	extents = huge_alloc(kept * sizeof(*extents));
	for (unsigned int i = 0; i < kept; i++)
		extents[i] = (struct extent){ all[i].start, all[i].size };
	symbols->extents = extents_create(extents, kept);
}

static bool is_utf16(const GString *text)
{
	return g_str_has_prefix(text->str, "\xff\xfe") || g_str_has_prefix(text->str, "\xfe\xff");
}

static bool refuse_binary(const char *path, GError **err)
{
	return error_set(
		err,
		"%s is neither text nor ELF. A vmlinuz or Image has no symbols to read, and a compressed file must be unpacked: give the guest's /proc/kallsyms, its System.map, or a vmlinux that is not stripped",
		path);
}

static bool read_block(FILE *file, GString *text)
{
	size_t had = text->len;

	g_string_set_size(text, had + BLOCK);
	g_string_truncate(text, had + fread(text->str + had, 1, BLOCK, file));
	return text->len > had;
}

/* It may be a pipe, or /proc/kallsyms itself, and neither has a size. */
static bool read_file(struct symbols *symbols, FILE *file, GError **err)
{
	g_autoptr(GString) text = g_string_new(NULL);
	g_autofree char *utf8 = NULL;
	size_t length;

	read_block(file, text);
	if (g_str_has_prefix(text->str, ELFMAG))
		return symbols_read_elf(symbols, fileno(file), err);
	if (!is_utf16(text) && memchr(text->str, 0, text->len))
		return refuse_binary(symbols->path, err);
	while (read_block(file, text))
		if (text->len > (size_t)MAX_TEXT_MIB << 20)
			return error_set(err, "%s is larger than the limit of %d MiB",
					 symbols->path, MAX_TEXT_MIB);
	if (ferror(file))
		return error_set(err, "can't read %s: %s", symbols->path, g_strerror(errno));
	if (!is_utf16(text))
		return symbols_read_text(symbols, text->str, text->len, err);
	/* That is how PowerShell saves what ssh prints. */
	utf8 = g_convert(text->str, (gssize)(text->len & ~1UL), "UTF-8", "UTF-16", NULL, &length,
			 NULL);
	return utf8 ? symbols_read_text(symbols, utf8, length, err)
		    : refuse_binary(symbols->path, err);
}

struct symbols *symbols_load(const char *path, GError **err)
{
	FILE *file = fopen(path, "re");
	struct symbols *symbols;
	bool ok;

	if (!file) {
		error_put(err, "can't open %s: %s", path, g_strerror(errno));
		return NULL;
	}
	symbols = g_new0(struct symbols, 1);
	symbols->path = g_strdup(path);
	symbols->functions = g_array_new(false, false, sizeof(struct symbol));
	symbols->strings = g_string_chunk_new(BLOCK);
	ok = read_file(symbols, file, err);
	fclose(file);
	if (ok)
		index_functions(symbols);
	if (ok && symbols->functions->len)
		return symbols;
	if (ok)
		error_put(err, "%s names no function, as in 'ffffffff817a6190 T acpi_pm_read'",
			  path);
	symbols_destroy(symbols);
	return NULL;
}

void symbols_destroy(struct symbols *symbols)
{
	g_string_chunk_free(symbols->strings);
	g_array_unref(symbols->functions);
	g_clear_pointer(&symbols->extents, extents_destroy);
	g_free(symbols->path);
	g_free(symbols);
}

const struct symbol *symbols_find(const struct symbols *symbols, uint64_t address)
{
	const struct extent *extent = extents_find(symbols->extents, address);

	return extent ? &g_array_index(symbols->functions, struct symbol,
				       extent - symbols->extents->all)
		      : NULL;
}
