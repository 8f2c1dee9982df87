// SPDX-License-Identifier: GPL-2.0-only
/* /proc/kallsyms and System.map, whose lines are "ADDRESS TYPE NAME [MODULE]". */
#include "kvm/symbols.h"

#define BLANKS " \t"
#define MIN_DIGITS 8
#define MAX_DIGITS 16

struct parser {
	struct symbols *symbols;
	unsigned long line, nr_symbols, nr_zeros;
	/* Lines that are no symbols. A shell's are above the first symbol and below the last. */
	unsigned long nr_unread, first_unread, nr_trailing;
	bool has_start, has_end, has_modules;
};

static bool is_blank(char c)
{
	return c == ' ' || c == '\t';
}

static char *skip_blanks(char *text)
{
	while (is_blank(*text))
		text++;
	return text;
}

/* Ends the word at *text with a NUL, and moves on to the next. */
static char *take_word(char **text)
{
	char *word = *text, *end = word + strcspn(word, BLANKS);

	*text = skip_blanks(end);
	*end = 0;
	return word;
}

static bool parse_address(const char *word, uint64_t *address)
{
	uint64_t value = 0;
	int digits = 0;

	for (; g_ascii_isxdigit(word[digits]); digits++)
		value = value << 4 | ((word[digits] & 15) + (word[digits] > '9' ? 9 : 0));
	*address = value;
	return !word[digits] && digits >= MIN_DIGITS && digits <= MAX_DIGITS;
}

/* Returns the symbol's type, or 0 if the line is not a symbol's. */
static char parse_symbol(char *line, struct symbol *symbol)
{
	const char *address = take_word(&line), *type = take_word(&line);
	size_t length;

	*symbol = (struct symbol){ .name = take_word(&line) };
	/* An older kernel hides an address as "(null)". */
	if (!parse_address(address, &symbol->start) && strcmp(address, "(null)") != 0)
		return 0;
	if (!*symbol->name || type[1] || strlen(symbol->name) > SYMBOL_NAME_MAX)
		return 0;
	if (!*line)
		return *type;
	length = strlen(g_strchomp(line));
	if (line[0] != '[' || line[length - 1] != ']' || length > SYMBOL_NAME_MAX)
		return 0;
	line[length - 1] = 0;
	symbol->module = line + 1;
	return *type;
}

/* kallsyms has only symbols that move with the kernel, and x86's per-CPU offsets as type A. */
static bool is_only_in_system_map(const struct symbol *symbol, char type)
{
	if (type == 'A')
		return g_str_has_prefix(symbol->name, "phys_startup_") ||
		       g_str_has_prefix(symbol->name, "PECOFF_") ||
		       g_str_has_prefix(symbol->name, "_kernel_size_le");
	return type == 'D' && !symbol->start && !strcmp(symbol->name, "__per_cpu_start");
}

static void note_symbol(struct parser *parser, const struct symbol *symbol, char type)
{
	parser->nr_symbols++;
	parser->nr_zeros += !symbol->start;
	parser->nr_unread += parser->nr_trailing;
	parser->nr_trailing = 0;
	parser->has_modules |= !!symbol->module;
	parser->symbols->is_linked |= is_only_in_system_map(symbol, type);
	if (symbol->name[0] == '_' && !symbol->module) {
		parser->has_start |= !strcmp(symbol->name, "_stext");
		parser->has_end |= !strcmp(symbol->name, "_etext");
	}
}

/* A module's symbols are in no order, so those that are left would cover for the missing. */
static void drop_last_module(struct symbols *symbols)
{
	struct symbol *all = (void *)symbols->functions->data;
	const char *module = NULL;

	for (unsigned int i = symbols->functions->len; i--;) {
		if (!all[i].name)
			continue;
		module = module ?: all[i].module;
		if (!module || all[i].module != module)
			return;
		all[i].name = NULL;
	}
}

/* `is_open` says that no newline ends it. */
static bool parse_line(struct parser *parser, char *line, bool is_open, GError **err)
{
	char *text = skip_blanks(line + (g_str_has_prefix(line, "\xef\xbb\xbf") ? 3 : 0));
	bool starts_well;
	struct symbol symbol;
	char type;

	if (!*text)
		return true;
	starts_well = is_open && strspn(text, "0123456789abcdef") == strcspn(text, BLANKS);
	type = parse_symbol(text, &symbol);
	if (starts_well &&
	    (!type || (parser->has_modules && !symbol.module) ||
	     (parser->has_start && !parser->has_end && strcmp(symbol.name, "_etext") != 0))) {
		parser->symbols->is_cut = true;
		return true;
	}
	if (type) {
		note_symbol(parser, &symbol, type);
		return !symbol.start || symbols_add(parser->symbols, symbol, type, err);
	}
	if (parser->nr_symbols && !parser->nr_trailing++ && !parser->nr_unread)
		parser->first_unread = parser->line;
	return true;
}

static bool check(const struct parser *parser, GError **err)
{
	struct symbols *symbols = parser->symbols;
	const char *path = symbols->path;

	if (!parser->nr_symbols)
		return error_set(err, "%s has no symbol, such as 'ffffffff817a6190 T acpi_pm_read'",
				 path);
	if (parser->nr_zeros == parser->nr_symbols)
		return error_set(
			err,
			"every address in %s is zero: read /proc/kallsyms as root, with kernel.kptr_restrict below 2",
			path);
	if (parser->nr_unread)
		warning("%s: skipped lines that are not symbols: %lu, from line %lu", path,
			parser->nr_unread, parser->first_unread);
	symbols->is_cut |= parser->has_start && !parser->has_end;
	if (symbols->is_cut) {
		drop_last_module(symbols);
		warning("%s is cut short, so code past its end is shown by address", path);
	}
	if (parser->has_end && !parser->has_start)
		warning("%s is cut at its start, so code before that is shown by address", path);
	return true;
}

bool symbols_read_text(struct symbols *symbols, char *text, size_t length, GError **err)
{
	g_autofree char *name = g_path_get_basename(symbols->path);
	struct parser parser = { .symbols = symbols, .line = 1 };

	if (strstr(text, "The real System.map is in the"))
		return error_set(
			err,
			"%s is Debian's placeholder: the real System.map is in the kernel's -dbg package. The guest's /proc/kallsyms serves too",
			symbols->path);
	for (char *line = text, *end; line < text + length; line = end + 1) {
		char ending;

		end = line + strcspn(line, "\r\n");
		ending = *end;
		*end = 0;
		if (!parse_line(&parser, line, !ending, err))
			return false;
		parser.line += ending == '\n';
	}
	symbols->is_linked |= strcasestr(name, "System.map") != NULL;
	symbols->is_linked &= !parser.has_modules;
	return check(&parser, err);
}
