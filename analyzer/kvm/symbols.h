/* SPDX-License-Identifier: GPL-2.0-only */
/* A guest kernel's functions, from its /proc/kallsyms, System.map or vmlinux. None is trusted. */
#ifndef LTTNG_KVM_KVM_SYMBOLS_H
#define LTTNG_KVM_KVM_SYMBOLS_H

#include <stdint.h>

#include "base/error.h"
#include "base/extents.h"

#define SYMBOLS_MAX 2000000
/* The kernel's own limit, KSYM_NAME_LEN. */
#define SYMBOL_NAME_MAX 512

/* Its text is as the file has it, and so is not safe text. */
struct symbol {
	uint64_t start;
	const char *name; /* NULL in a symbol that only ends the function before it */
	const char *module; /* NULL in the kernel proper */
	uint32_t size; /* while reading: 0 if the file doesn't say */
	bool is_global;
};

struct symbols {
	char *path;
	/* Its addresses are the linker's, to which KASLR has yet to be applied. */
	bool is_linked;
	bool is_cut; /* its end is missing */
	GArray *functions; /* struct symbol, by address; at least one */
	struct extents *extents; /* theirs, in the same order */
	GStringChunk *strings;
};

/* Warns if a part of the file is missing or unreadable, and fails if it names no function. */
struct symbols *symbols_load(const char *path, GError **err);
void symbols_destroy(struct symbols *symbols);
/* The function that holds this address, or NULL. */
const struct symbol *symbols_find(const struct symbols *symbols, uint64_t address);

/* For the readers of each format. `type` is nm's letter; `name` and `module` are copied. */
bool symbols_add(struct symbols *symbols, struct symbol symbol, char type, GError **err);
bool symbols_read_elf(struct symbols *symbols, int fd, GError **err);
/* It writes to `text`, which must have a NUL after its `length` bytes. */
bool symbols_read_text(struct symbols *symbols, char *text, size_t length, GError **err);

#endif
