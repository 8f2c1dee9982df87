/* SPDX-License-Identifier: GPL-2.0-only */
/* Reading C tokens from terminated text. Each function skips leading space, and moves `*at`. */
#ifndef LTTNG_KVM_TABLES_LEXER_H
#define LTTNG_KVM_TABLES_LEXER_H

#include "tables/platform.h"

/* The next character, which stays unread. */
char lkvm_lexer_peek(const char **at);
/* Reads `text` if it comes next. */
bool lkvm_lexer_accept(const char **at, const char *text);
/* Reads `word` if it comes next and is a whole identifier. */
bool lkvm_lexer_accept_word(const char **at, const char *word);
/* Reads an identifier. False if there is none, or it doesn't fit. */
bool lkvm_lexer_word(const char **at, char *word, size_t size);
/* Reads one or more adjacent string literals, joined. */
bool lkvm_lexer_string(const char **at, char *text, size_t size);
/* Skips one identifier, number, literal or other character. */
void lkvm_lexer_skip(const char **at);
/* Skips to the comma or closing bracket that ends the current argument. */
void lkvm_lexer_skip_argument(const char **at);

#endif
