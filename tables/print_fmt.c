// SPDX-License-Identifier: GPL-2.0-only
#include "tables/expression.h"
#include "tables/lexer.h"
#include "tables/print_fmt.h"

#define MAX_BRACKETS 32

enum branch {
	BRANCH_ALWAYS,
	BRANCH_THEN,
	BRANCH_ELSE,
	BRANCH_UNKNOWN, /* under two conditions, where a use can state only one */
};

/* What is known inside one pair of brackets. */
struct level {
	const char *operand; /* where a condition would start */
	struct lkvm_expression test;
	enum branch branch;
};

struct scan {
	const char *at;
	const struct lkvm_print_fmt_visitor *visitor;
	int left_out;
	size_t depth; /* past MAX_BRACKETS it is only counted */
	struct level levels[MAX_BRACKETS];
	struct lkvm_print_table table;
	char symbol[LKVM_ENUM_SYMBOL_SIZE];
};

/* Copies the name of the field in `expression`. Returns the mask of its width, or 0. */
static u64 lkvm_print_fmt_resolve_field(const struct scan *scan,
					const struct lkvm_expression *expression, char *name)
{
	const char *at = expression->field;
	unsigned int size;

	if (!lkvm_lexer_word(&at, name, LKVM_ENUM_NAME_SIZE))
		return 0;
	size = scan->visitor->field_size(scan->visitor->context, name);
	return size >= 8 ? ~0ULL : (1ULL << (8 * size)) - 1;
}

static bool lkvm_print_fmt_read_condition(struct scan *scan)
{
	struct lkvm_enum_use *use = &scan->table.use;
	size_t i;

	if (scan->depth >= MAX_BRACKETS)
		return false;
	for (i = 0; i <= scan->depth; i++) {
		const struct level *level = &scan->levels[i];
		u64 width;

		if (level->branch == BRANCH_ALWAYS)
			continue;
		if (level->branch == BRANCH_UNKNOWN || use->when_field[0])
			return false;
		width = lkvm_print_fmt_resolve_field(scan, &level->test, use->when_field);
		if (!width)
			return false;
		use->when_value = level->test.value & width;
		scan->table.otherwise = level->branch == BRANCH_ELSE;
	}
	return true;
}

/* Reads the arguments before the rows. Returns the mask of the field's width, or 0. */
static u64 lkvm_print_fmt_read_selector(struct scan *scan, const char **at)
{
	struct lkvm_enum_use *use = &scan->table.use;
	struct lkvm_expression bits;
	u64 width;

	if (!lkvm_expression_parse(at, &bits) || bits.kind != LKVM_EXPRESSION_BITS)
		return 0;
	width = lkvm_print_fmt_resolve_field(scan, &bits, use->field);
	use->shift = bits.shift;
	use->mask = bits.value & (width >> bits.shift);
	if (use->is_flags) {
		if (!lkvm_lexer_accept(at, ","))
			return 0;
		lkvm_lexer_skip_argument(at);
	}
	return use->mask && lkvm_lexer_peek(at) == ',' ? width : 0;
}

static int lkvm_print_fmt_read_row(struct scan *scan, const char *at, u64 width)
{
	struct lkvm_expression id;

	if (lkvm_lexer_peek(&at) == ')')
		return 0;
	if (!lkvm_lexer_accept(&at, "{"))
		return -EINVAL;
	if (lkvm_lexer_accept(&at, "}"))
		return 0;
	if (!lkvm_expression_parse(&at, &id) || id.kind != LKVM_EXPRESSION_CONSTANT ||
	    !lkvm_lexer_accept(&at, ",") ||
	    !lkvm_lexer_string(&at, scan->symbol, sizeof(scan->symbol)))
		return -EINVAL;
	lkvm_lexer_accept(&at, ",");
	if (!lkvm_lexer_accept(&at, "}"))
		return -EINVAL;
	if (!scan->symbol[0])
		return 0;
	return lkvm_enum_map_add(scan->table.map, id.value & width, scan->symbol);
}

/* Reads a call's arguments. It leaves scan->at alone, so the caller still balances brackets. */
static int lkvm_print_fmt_read_call(struct scan *scan, bool is_flags)
{
	struct lkvm_print_table *table = &scan->table;
	const char *at = scan->at;
	int error = 0;
	u64 width = 0;

	memset(table, 0, sizeof(*table));
	table->use.is_flags = is_flags;
	if (lkvm_lexer_accept(&at, "(") && lkvm_print_fmt_read_condition(scan))
		width = lkvm_print_fmt_read_selector(scan, &at);
	if (!width) {
		scan->left_out++;
		return 0;
	}
	table->map = lkvm_enum_map_create("");
	if (!table->map)
		return -ENOMEM;
	while (error != -ENOMEM && lkvm_lexer_accept(&at, ",")) {
		error = lkvm_print_fmt_read_row(scan, at, width);
		scan->left_out += error != 0;
		lkvm_lexer_skip_argument(&at);
	}
	if (error != -ENOMEM && table->map->nr_rows)
		return scan->visitor->table(scan->visitor->context, table);
	lkvm_enum_map_destroy(table->map);
	return error == -ENOMEM ? error : 0;
}

/*
 * Follows `REC->field == N ? A : B`. Any other condition is passed over: in KVM's formats those
 * choose whether to print a name, not which table holds it.
 */
static void lkvm_print_fmt_follow_branch(struct level *level, char token, const char *after)
{
	const char *at = level->operand;

	if (token == '?' && level->branch != BRANCH_ALWAYS) {
		level->branch = BRANCH_UNKNOWN;
	} else if (token == '?') {
		if (lkvm_expression_parse(&at, &level->test) &&
		    level->test.kind == LKVM_EXPRESSION_TEST && lkvm_lexer_peek(&at) == '?')
			level->branch = BRANCH_THEN;
	} else if (token != ':') {
		level->branch = BRANCH_ALWAYS;
	} else if (level->branch == BRANCH_THEN) {
		level->branch = BRANCH_ELSE;
	}
	level->operand = after;
}

static int lkvm_print_fmt_step(struct scan *scan)
{
	char token = lkvm_lexer_peek(&scan->at);

	if (lkvm_lexer_accept_word(&scan->at, "__print_symbolic") ||
	    lkvm_lexer_accept_word(&scan->at, "__print_symbolic_u64"))
		return lkvm_print_fmt_read_call(scan, false);
	if (lkvm_lexer_accept_word(&scan->at, "__print_flags") ||
	    lkvm_lexer_accept_word(&scan->at, "__print_flags_u64"))
		return lkvm_print_fmt_read_call(scan, true);
	lkvm_lexer_skip(&scan->at);
	if (strchr("({[", token))
		scan->depth++;
	else if (strchr(")}]", token) && scan->depth)
		scan->depth--;
	if (strchr("({[,;?:", token) && scan->depth < MAX_BRACKETS)
		lkvm_print_fmt_follow_branch(&scan->levels[scan->depth], token, scan->at);
	return 0;
}

int lkvm_print_fmt_scan(const char *format, const struct lkvm_print_fmt_visitor *visitor)
{
	struct scan *scan = lkvm_table_zalloc(sizeof(*scan));
	int result = 0;

	if (!scan)
		return -ENOMEM;
	scan->at = format;
	scan->visitor = visitor;
	scan->levels[0].operand = format;
	while (!result && lkvm_lexer_peek(&scan->at))
		result = lkvm_print_fmt_step(scan);
	if (!result)
		result = scan->left_out;
	lkvm_table_free(scan);
	return result;
}
