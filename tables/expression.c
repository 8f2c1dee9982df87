// SPDX-License-Identifier: GPL-2.0-only
#include "tables/expression.h"
#include "tables/lexer.h"

/* This runs on a kernel stack. KVM's formats nest 8 deep. */
#define MAX_DEPTH 24

enum operation {
	OR,
	XOR,
	AND,
	EQUAL,
	LEFT,
	RIGHT,
	ADD,
	SUBTRACT,
	MULTIPLY
};

static const struct {
	char text[3];
	unsigned char precedence;
} lkvm_expression_operators[] = {
	[OR] = { "|", 1 },     [XOR] = { "^", 2 },	[AND] = { "&", 3 },
	[EQUAL] = { "==", 4 }, [LEFT] = { "<<", 5 },	[RIGHT] = { ">>", 5 },
	[ADD] = { "+", 6 },    [SUBTRACT] = { "-", 6 }, [MULTIPLY] = { "*", 7 },
};

static const struct {
	const char *word;
	bool is_long;
	bool is_unsigned;
} lkvm_expression_type_words[] = {
	{ "int", false, false }, { "signed", false, false }, { "unsigned", false, true },
	{ "long", true, false }, { "u32", false, true },     { "__u32", false, true },
	{ "u64", true, true },	 { "__u64", true, true },
};

static bool lkvm_expression_parse_binary(const char **at, unsigned int precedence,
					 unsigned int depth, struct lkvm_expression *result);

/* Wraps a constant to its type, and extends it to 64 bits. */
static void lkvm_expression_wrap(struct lkvm_expression *constant)
{
	if (constant->is_long)
		return;
	if (constant->is_unsigned)
		constant->value = (u32)constant->value;
	else
		constant->value = (u64)(s64)(s32)constant->value;
}

static bool lkvm_expression_parse_number(const char **at, struct lkvm_expression *result)
{
	unsigned int base = **at == '0' ? 8 : 10;

	if (base == 8 && tolower((unsigned char)(*at)[1]) == 'x') {
		base = 16;
		*at += 2;
		if (!isxdigit((unsigned char)**at))
			return false;
	}
	for (; isxdigit((unsigned char)**at); ++*at) {
		int c = tolower((unsigned char)**at);
		unsigned int digit = isdigit(c) ? c - '0' : c - 'a' + 10;

		if (digit >= base || __builtin_mul_overflow(result->value, base, &result->value) ||
		    __builtin_add_overflow(result->value, digit, &result->value))
			return false;
	}
	for (; **at && strchr("uUlL", **at); ++*at) {
		result->is_unsigned |= **at == 'u' || **at == 'U';
		result->is_long |= **at == 'l' || **at == 'L';
	}
	if (result->value >> 32 || (result->value >> 31 && base == 10 && !result->is_unsigned))
		result->is_long = true;
	if (result->value >> (result->is_long ? 63 : 31))
		result->is_unsigned = true;
	return true;
}

/* Reads the words of an integer type. False if there is none. */
static bool lkvm_expression_parse_type(const char **at, struct lkvm_expression *type)
{
	bool found = false;
	size_t i = 0;

	while (i < ARRAY_SIZE(lkvm_expression_type_words)) {
		if (!lkvm_lexer_accept_word(at, lkvm_expression_type_words[i].word)) {
			i++;
			continue;
		}
		type->is_long |= lkvm_expression_type_words[i].is_long;
		type->is_unsigned |= lkvm_expression_type_words[i].is_unsigned;
		found = true;
		i = 0;
	}
	return found;
}

static bool lkvm_expression_cast(struct lkvm_expression *operand,
				 const struct lkvm_expression *type)
{
	if (operand->kind == LKVM_EXPRESSION_BITS && !type->is_long)
		operand->value = (u32)operand->value;
	if (operand->kind == LKVM_EXPRESSION_CONSTANT) {
		operand->is_long = type->is_long;
		operand->is_unsigned = type->is_unsigned;
		lkvm_expression_wrap(operand);
	}
	return operand->kind != LKVM_EXPRESSION_TEST;
}

static bool lkvm_expression_parse_unary(const char **at, unsigned int depth,
					struct lkvm_expression *result)
{
	struct lkvm_expression type = { 0 };
	char first = lkvm_lexer_peek(at);

	memset(result, 0, sizeof(*result));
	if (depth > MAX_DEPTH)
		return false;
	if (isdigit((unsigned char)first))
		return lkvm_expression_parse_number(at, result);
	if (lkvm_lexer_accept(at, "(")) {
		if (!lkvm_expression_parse_type(at, &type))
			return lkvm_expression_parse_binary(at, 0, depth + 1, result) &&
			       lkvm_lexer_accept(at, ")");
		return lkvm_lexer_accept(at, ")") &&
		       lkvm_expression_parse_unary(at, depth + 1, result) &&
		       lkvm_expression_cast(result, &type);
	}
	if (first == '-' || first == '~') {
		++*at;
		if (!lkvm_expression_parse_unary(at, depth + 1, result) ||
		    result->kind != LKVM_EXPRESSION_CONSTANT)
			return false;
		result->value = first == '-' ? -result->value : ~result->value;
		lkvm_expression_wrap(result);
		return true;
	}
	if (!lkvm_lexer_accept_word(at, "REC") || !lkvm_lexer_accept(at, "->"))
		return false;
	result->kind = LKVM_EXPRESSION_BITS;
	result->value = ~0ULL;
	result->field = *at;
	lkvm_lexer_skip(at);
	return true;
}

static bool lkvm_expression_apply_to_bits(enum operation operation, struct lkvm_expression *bits,
					  u64 constant)
{
	if (operation == AND) {
		bits->value &= constant;
	} else if (operation == RIGHT && constant < 64u - bits->shift) {
		bits->shift += constant;
		bits->value >>= constant;
	} else if (operation == EQUAL && bits->value == ~0ULL) {
		bits->kind = LKVM_EXPRESSION_TEST;
		bits->value = constant;
	} else {
		return false;
	}
	return true;
}

static bool lkvm_expression_apply_to_constant(enum operation operation,
					      struct lkvm_expression *left,
					      const struct lkvm_expression *right)
{
	if (operation == LEFT || operation == RIGHT) {
		if (right->value >= (left->is_long ? 64u : 32u))
			return false;
	} else if (left->is_long == right->is_long) {
		left->is_unsigned |= right->is_unsigned;
	} else if (right->is_long) {
		left->is_long = true;
		left->is_unsigned = right->is_unsigned;
	}
	switch (operation) {
	case OR:
		left->value |= right->value;
		break;
	case XOR:
		left->value ^= right->value;
		break;
	case AND:
		left->value &= right->value;
		break;
	case LEFT:
		left->value <<= right->value;
		break;
	case RIGHT:
		left->value = left->is_unsigned ? left->value >> right->value
						: (u64)((s64)left->value >> right->value);
		break;
	case ADD:
		left->value += right->value;
		break;
	case SUBTRACT:
		left->value -= right->value;
		break;
	case MULTIPLY:
		left->value *= right->value;
		break;
	case EQUAL:
		return false;
	}
	lkvm_expression_wrap(left);
	return true;
}

/* Reads an operator that binds tighter than `precedence`. -1 if there is none. */
static int lkvm_expression_parse_operator(const char **at, unsigned int precedence)
{
	size_t i;

	for (i = 0; i < ARRAY_SIZE(lkvm_expression_operators); i++)
		if (lkvm_expression_operators[i].precedence > precedence &&
		    lkvm_lexer_accept(at, lkvm_expression_operators[i].text))
			return (int)i;
	return -1;
}

static bool lkvm_expression_parse_binary(const char **at, unsigned int precedence,
					 unsigned int depth, struct lkvm_expression *result)
{
	struct lkvm_expression right;
	int operation;

	if (!lkvm_expression_parse_unary(at, depth, result))
		return false;
	while ((operation = lkvm_expression_parse_operator(at, precedence)) >= 0) {
		if (!lkvm_expression_parse_binary(at,
						  lkvm_expression_operators[operation].precedence,
						  depth + 1, &right) ||
		    right.kind != LKVM_EXPRESSION_CONSTANT || result->kind == LKVM_EXPRESSION_TEST)
			return false;
		if (result->kind == LKVM_EXPRESSION_BITS
			    ? !lkvm_expression_apply_to_bits(operation, result, right.value)
			    : !lkvm_expression_apply_to_constant(operation, result, &right))
			return false;
	}
	return true;
}

bool lkvm_expression_parse(const char **at, struct lkvm_expression *result)
{
	return lkvm_expression_parse_binary(at, 0, 0, result);
}
