/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The symbols of --symbols VM:FILE, at the addresses at which that VM has them.
 *
 * Linux halts, writes MSRs and so on in a few known functions. So the addresses of those exits tell
 * how far KASLR has slid the kernel, and whether the file is of that kernel at all.
 */
#ifndef LTTNG_KVM_MODEL_GUEST_SYMBOLS_H
#define LTTNG_KVM_MODEL_GUEST_SYMBOLS_H

#include "kvm/symbols.h"
#include "model/slide.h"

struct guest_symbols {
	int32_t pid;
	const struct symbols *symbols;
	bool is_placed; /* if not, the slide is unknown and nothing is named */
	uint64_t slide; /* modulo 2^64 */
	/* It is kallsyms of another boot. Each puts modules in new places, whatever the slide. */
	bool has_stale_modules;
	struct sites *sites;
	uint64_t nr_named;
};

struct symbol_files {
	const GPtrArray *specs;
	GArray *resolved; /* struct vm_file */
	GArray *guests; /* struct guest_symbols */
	GHashTable *by_path; /* struct symbols */
};

/* Loads the files, and reads the trace as far as it must to place them. `specs` may be NULL. */
struct symbol_files *symbol_files_load(const GPtrArray *specs, struct trace *trace,
				       const struct filter *filter, GError **err);
void symbol_files_destroy(struct symbol_files *files);
/* NULL if that VM has no file. */
struct guest_symbols *symbol_files_of(const struct symbol_files *files, int32_t pid);
/* After guest_symbols_locate() has seen every exit: fails if they belie a file. */
bool symbol_files_check(const struct symbol_files *files, struct model *model, GError **err);

/* The function that holds this address of the guest's, or NULL. */
const struct symbol *guest_symbols_find(const struct guest_symbols *guest, uint64_t address);
/* Where the function begins in which the exit happened. If none is known, the exit's address. */
uint64_t guest_symbols_locate(struct guest_symbols *guest, const struct vm_exit *exit);

#endif
