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
} operators[] = {
	[OR] = { "|", 1 },     [XOR] = { "^", 2 },	[AND] = { "&", 3 },
	[EQUAL] = { "==", 4 }, [LEFT] = { "<<", 5 },	[RIGHT] = { ">>", 5 },
	[ADD] = { "+", 6 },    [SUBTRACT] = { "-", 6 }, [MULTIPLY] = { "*", 7 },
};

static const struct {
	const char *word;
	bool is_long;
	bool is_unsigned;
} type_words[] = {
	{ "int", false, false }, { "signed", false, false }, { "unsigned", false, true },
	{ "long", true, false }, { "u32", false, true },     { "__u32", false, true },
	{ "u64", true, true },	 { "__u64", true, true },
};

static bool parse_binary(const char **at, unsigned int precedence, unsigned int depth,
			 struct expression *result);

/* Wraps a constant to its type, and extends it to 64 bits. */
static void wrap(struct expression *constant)
{
	if (constant->is_long)
		return;
	if (constant->is_unsigned)
		constant->value = (u32)constant->value;
	else
		constant->value = (u64)(s64)(s32)constant->value;
}

static bool parse_number(const char **at, struct expression *result)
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
static bool parse_type(const char **at, struct expression *type)
{
	bool found = false;
	size_t i = 0;

	while (i < ARRAY_SIZE(type_words)) {
		if (!lexer_accept_word(at, type_words[i].word)) {
			i++;
			continue;
		}
		type->is_long |= type_words[i].is_long;
		type->is_unsigned |= type_words[i].is_unsigned;
		found = true;
		i = 0;
	}
	return found;
}

static bool cast(struct expression *operand, const struct expression *type)
{
	if (operand->kind == EXPRESSION_BITS && !type->is_long)
		operand->value = (u32)operand->value;
	if (operand->kind == EXPRESSION_CONSTANT) {
		operand->is_long = type->is_long;
		operand->is_unsigned = type->is_unsigned;
		wrap(operand);
	}
	return operand->kind != EXPRESSION_TEST;
}

static bool parse_unary(const char **at, unsigned int depth, struct expression *result)
{
	struct expression type = { 0 };
	char first = lexer_peek(at);

	memset(result, 0, sizeof(*result));
	if (depth > MAX_DEPTH)
		return false;
	if (isdigit((unsigned char)first))
		return parse_number(at, result);
	if (lexer_accept(at, "(")) {
		if (!parse_type(at, &type))
			return parse_binary(at, 0, depth + 1, result) && lexer_accept(at, ")");
		return lexer_accept(at, ")") && parse_unary(at, depth + 1, result) &&
		       cast(result, &type);
	}
	if (first == '-' || first == '~') {
		++*at;
		if (!parse_unary(at, depth + 1, result) || result->kind != EXPRESSION_CONSTANT)
			return false;
		result->value = first == '-' ? -result->value : ~result->value;
		wrap(result);
		return true;
	}
	if (!lexer_accept_word(at, "REC") || !lexer_accept(at, "->"))
		return false;
	result->kind = EXPRESSION_BITS;
	result->value = ~0ULL;
	result->field = *at;
	lexer_skip(at);
	return true;
}

static bool apply_to_bits(enum operation operation, struct expression *bits, u64 constant)
{
	if (operation == AND) {
		bits->value &= constant;
	} else if (operation == RIGHT && constant < 64u - bits->shift) {
		bits->shift += constant;
		bits->value >>= constant;
	} else if (operation == EQUAL && bits->value == ~0ULL) {
		bits->kind = EXPRESSION_TEST;
		bits->value = constant;
	} else {
		return false;
	}
	return true;
}

static bool apply_to_constant(enum operation operation, struct expression *left,
			      const struct expression *right)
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
	wrap(left);
	return true;
}

/* Reads an operator that binds tighter than `precedence`. -1 if there is none. */
static int parse_operator(const char **at, unsigned int precedence)
{
	size_t i;

	for (i = 0; i < ARRAY_SIZE(operators); i++)
		if (operators[i].precedence > precedence && lexer_accept(at, operators[i].text))
			return (int)i;
	return -1;
}

static bool parse_binary(const char **at, unsigned int precedence, unsigned int depth,
			 struct expression *result)
{
	struct expression right;
	int operation;

	if (!parse_unary(at, depth, result))
		return false;
	while ((operation = parse_operator(at, precedence)) >= 0) {
		if (!parse_binary(at, operators[operation].precedence, depth + 1, &right) ||
		    right.kind != EXPRESSION_CONSTANT || result->kind == EXPRESSION_TEST)
			return false;
		if (result->kind == EXPRESSION_BITS ? !apply_to_bits(operation, result, right.value)
						    : !apply_to_constant(operation, result, &right))
			return false;
	}
	return true;
}

bool expression_parse(const char **at, struct expression *result)
{
	return parse_binary(at, 0, 0, result);
}
