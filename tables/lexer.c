// SPDX-License-Identifier: GPL-2.0-only
#include "tables/lexer.h"

static size_t word_length(const char *text)
{
	size_t length = 0;

	while (isalnum((unsigned char)text[length]) || text[length] == '_')
		length++;
	return length;
}

char lexer_peek(const char **at)
{
	while (isspace((unsigned char)**at))
		++*at;
	return **at;
}

bool lexer_accept(const char **at, const char *text)
{
	size_t length = strlen(text);

	if (lexer_peek(at) != text[0] || strncmp(*at, text, length) != 0)
		return false;
	*at += length;
	return true;
}

bool lexer_accept_word(const char **at, const char *word)
{
	return lexer_peek(at) == word[0] && word_length(*at) == strlen(word) &&
	       lexer_accept(at, word);
}

bool lexer_word(const char **at, char *word, size_t size)
{
	size_t length;

	if (isdigit((unsigned char)lexer_peek(at)))
		return false;
	length = word_length(*at);
	if (!length || length >= size)
		return false;
	memcpy(word, *at, length);
	word[length] = '\0';
	*at += length;
	return true;
}

bool lexer_string(const char **at, char *text, size_t size)
{
	size_t length = 0;

	if (lexer_peek(at) != '"')
		return false;
	while (lexer_accept(at, "\"")) {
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

void lexer_skip(const char **at)
{
	char first = lexer_peek(at);
	size_t length = word_length(*at);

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

void lexer_skip_argument(const char **at)
{
	size_t depth = 0;
	char next;

	while ((next = lexer_peek(at))) {
		if (strchr("({[", next)) {
			depth++;
		} else if (strchr(")}]", next)) {
			if (!depth)
				return;
			depth--;
		} else if (next == ',' && !depth) {
			return;
		}
		lexer_skip(at);
	}
}
