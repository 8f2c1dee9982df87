// SPDX-License-Identifier: GPL-2.0-only
#include "tables/lexer.h"

static size_t lkvm_lexer_word_length(const char *text)
{
	size_t length = 0;

	while (isalnum((unsigned char)text[length]) || text[length] == '_')
		length++;
	return length;
}

char lkvm_lexer_peek(const char **at)
{
	while (isspace((unsigned char)**at))
		++*at;
	return **at;
}

bool lkvm_lexer_accept(const char **at, const char *text)
{
	size_t length = strlen(text);

	if (lkvm_lexer_peek(at) != text[0] || strncmp(*at, text, length) != 0)
		return false;
	*at += length;
	return true;
}

bool lkvm_lexer_accept_word(const char **at, const char *word)
{
	return lkvm_lexer_peek(at) == word[0] && lkvm_lexer_word_length(*at) == strlen(word) &&
	       lkvm_lexer_accept(at, word);
}

bool lkvm_lexer_word(const char **at, char *word, size_t size)
{
	size_t length;

	if (isdigit((unsigned char)lkvm_lexer_peek(at)))
		return false;
	length = lkvm_lexer_word_length(*at);
	if (!length || length >= size)
		return false;
	memcpy(word, *at, length);
	word[length] = '\0';
	*at += length;
	return true;
}

bool lkvm_lexer_string(const char **at, char *text, size_t size)
{
	size_t length = 0;

	if (lkvm_lexer_peek(at) != '"')
		return false;
	while (lkvm_lexer_accept(at, "\"")) {
		for (; **at != '"'; ++*at) {
			if (**at == '\\') {
				++*at;
				if (**at != '"' && **at != '\\')
					return false;
			}
			if ((unsigned char)**at < ' ' || length + 1 >= size)
				return false;
			text[length++] = **at;
		}
		++*at;
	}
	text[length] = '\0';
	return true;
}

void lkvm_lexer_skip(const char **at)
{
	char first = lkvm_lexer_peek(at);
	size_t length = lkvm_lexer_word_length(*at);

	if (length || !first) {
		*at += length;
		return;
	}
	++*at;
	if (first != '"' && first != '\'')
		return;
	while (**at && **at != first)
		*at += **at == '\\' && (*at)[1] ? 2 : 1;
	if (**at)
		++*at;
}

void lkvm_lexer_skip_argument(const char **at)
{
	size_t depth = 0;
	char next;

	while ((next = lkvm_lexer_peek(at))) {
		if (strchr("({[", next)) {
			depth++;
		} else if (strchr(")}]", next)) {
			if (!depth)
				return;
			depth--;
		} else if (next == ',' && !depth) {
			return;
		}
		lkvm_lexer_skip(at);
	}
}
