/* SPDX-License-Identifier: GPL-2.0-only */
/* The syntax of CTF 1.8 metadata, as far as LTTng's kernel tracer uses it. */
#ifndef LTTNG_KVM_TRACE_CTF_TSDL_H
#define LTTNG_KVM_TRACE_CTF_TSDL_H

#include "base/error.h"
#include "trace/event.h"

enum tsdl_kind {
	TSDL_INTEGER,
	TSDL_STRING,
	TSDL_ARRAY,
	TSDL_STRUCT,
	TSDL_VARIANT
};

struct tsdl_range {
	const char *name;
	uint64_t low, high;
};

struct tsdl_member {
	const char *name;
	const struct tsdl_type *type;
};

struct tsdl_type {
	enum tsdl_kind kind;
	unsigned int align, bits, base; /* sizes are in bits */
	bool is_signed, is_text, big_endian;
	GArray *ranges; /* of an enumeration */
	GArray *members; /* of a structure or a variant */
	const struct tsdl_type *element;
	uint64_t length;
	const char *length_field; /* makes an array a sequence */
};

/* trace { ... }, env { ... }, clock, stream or event */
struct tsdl_block {
	const char *keyword;
	GHashTable *values; /* name -> text */
	GHashTable *types; /* name -> struct tsdl_type */
};

/* Owns everything that was parsed. */
struct tsdl {
	GPtrArray *blocks, *types;
	GStringChunk *strings;
};

/* Returns NULL on failure, and sets *is_cut if the text ends in mid-declaration. */
struct tsdl *tsdl_parse(const char *text, size_t length, bool *is_cut, GError **err);
void tsdl_free(struct tsdl *tsdl);
const char *tsdl_text(const struct tsdl_block *block, const char *name, const char *if_missing);
/* A negative number wraps. */
uint64_t tsdl_number(const struct tsdl_block *block, const char *name, uint64_t if_missing);

#endif
