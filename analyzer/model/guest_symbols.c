// SPDX-License-Identifier: GPL-2.0-only
#include "model/guest_symbols.h"

#include <inttypes.h>

#include "model/private.h"
#include "model/vm_files.h"

/* The search for slides takes stock after so many exits, and again each time that they double. */
#define FIRST_LOOK 4096
/* kallsyms needs no slide unless it is of another boot, and that is not worth a whole read. */
#define LAST_LOOK_FOR_KALLSYMS 65536

#define GUEST_AT(files, index) (&g_array_index((files)->guests, struct guest_symbols, index))

struct search {
	struct symbol_files *files;
	struct model *model;
	uint64_t nr_exits, next_look;
};

struct guest_symbols *symbol_files_of(const struct symbol_files *files, int32_t pid)
{
	for (unsigned int i = 0; i < files->guests->len; i++)
		if (GUEST_AT(files, i)->pid == pid)
			return GUEST_AT(files, i);
	return NULL;
}

static bool needs_more(const struct search *search, const struct guest_symbols *guest)
{
	enum fit_verdict verdict = slide_fit(guest->sites, search->model).verdict;

	if (!guest->symbols->is_linked && search->nr_exits >= LAST_LOOK_FOR_KALLSYMS)
		return false;
	return verdict != FIT_FOUND && verdict != FIT_NO_FUNCTIONS;
}

static void search_exit(void *data, const struct vm_exit *exit)
{
	struct search *search = data;
	struct guest_symbols *guest = symbol_files_of(search->files, exit->vcpu->pid);

	if (guest)
		sites_note(guest->sites, exit);
	if (++search->nr_exits < search->next_look)
		return;
	search->next_look *= 2;
	for (unsigned int i = 0; i < search->files->guests->len; i++)
		if (needs_more(search, GUEST_AT(search->files, i)))
			return;
	search->model->stop = true;
}

static void place(struct guest_symbols *guest, struct model *model)
{
	struct fit fit = slide_fit(guest->sites, model);

	guest->is_placed = fit.verdict == FIT_FOUND || !guest->symbols->is_linked;
	guest->slide = fit.verdict == FIT_FOUND ? fit.slide : 0;
	guest->has_stale_modules = guest->slide && !guest->symbols->is_linked;
	sites_clear(guest->sites);
}

static bool place_all(struct symbol_files *files, struct trace *trace, const struct filter *filter,
		      GError **err)
{
	/* Every vCPU of a VM runs the same kernel, but another time may be of another boot. */
	struct filter times = { .pids = filter->pids, .begin = filter->begin, .end = filter->end };
	g_autoptr(model_t) model = model_create(&times);
	struct search search = { files, model, .next_look = FIRST_LOOK };

	model->private->quiet = true;
	model->progress = NULL;
	model_observe(model, &(struct observer){ .data = &search, .exit = search_exit });
	if (!model_read(model, trace, err))
		return false;
	/* An idle guest's only halt may be one that has not ended. */
	for (unsigned int i = 0; i < model->vcpus->len; i++) {
		const struct thread *thread = ((struct vcpu *)model->vcpus->pdata[i])->thread;

		if (thread->last == LAST_EXIT &&
		    model_selects_at(model, thread->exit.vcpu, thread->exit.time))
			search_exit(&search, &thread->exit);
	}
	for (unsigned int i = 0; i < files->guests->len; i++)
		place(GUEST_AT(files, i), model);
	return true;
}

static bool add_guest(struct symbol_files *files, const struct vm_file *file, GError **err)
{
	struct guest_symbols guest = { .pid = file->pid,
				       .symbols = g_hash_table_lookup(files->by_path, file->path) };
	const struct guest_symbols *earlier = symbol_files_of(files, file->pid);

	if (earlier)
		return earlier->symbols == guest.symbols ||
		       error_set(err,
				 "--symbols takes one file for each VM, and VM %d has %s and %s",
				 file->pid, earlier->symbols->path, file->path);
	if (!guest.symbols) {
		struct symbols *symbols = symbols_load(file->path, err);

		if (!symbols)
			return false;
		g_hash_table_insert(files->by_path, symbols->path, symbols);
		guest.symbols = symbols;
	}
	guest.sites = sites_create(guest.symbols);
	g_array_append_val(files->guests, guest);
	return true;
}

struct symbol_files *symbol_files_load(const GPtrArray *specs, struct trace *trace,
				       const struct filter *filter, GError **err)
{
	GArray *list = vm_files_resolve_early("--symbols", specs, trace, filter, err);
	struct symbol_files *files = g_new(struct symbol_files, 1);
	bool ok = list;

	files->specs = specs;
	files->resolved = list;
	files->guests = g_array_new(false, false, sizeof(struct guest_symbols));
	files->by_path = g_hash_table_new_full(g_str_hash, g_str_equal, NULL,
					       (GDestroyNotify)symbols_destroy);
	for (unsigned int i = 0; ok && i < list->len; i++)
		ok = add_guest(files, &g_array_index(list, struct vm_file, i), err);
	if (ok && (!list->len || place_all(files, trace, filter, err)))
		return files;
	symbol_files_destroy(files);
	return NULL;
}

void symbol_files_destroy(struct symbol_files *files)
{
	for (unsigned int i = 0; i < files->guests->len; i++)
		sites_destroy(GUEST_AT(files, i)->sites);
	g_clear_pointer(&files->resolved, g_array_unref);
	g_array_unref(files->guests);
	g_hash_table_unref(files->by_path);
	g_free(files);
}

const struct symbol *guest_symbols_find(const struct guest_symbols *guest, uint64_t address)
{
	const struct symbol *symbol;

	if (!guest->is_placed || !address)
		return NULL;
	symbol = symbols_find(guest->symbols, address - guest->slide);
	return symbol && !(guest->has_stale_modules && symbol->module) ? symbol : NULL;
}

/* Only an extent is read for each exit, as it takes less of the cache than a symbol. */
uint64_t guest_symbols_locate(struct guest_symbols *guest, const struct vm_exit *exit)
{
	uint64_t address = exit->guest_rip;
	const struct extent *extent;

	sites_note(guest->sites, exit);
	if (exit->nested || !guest->is_placed || !address)
		return address;
	extent = extents_find(guest->symbols->extents, address - guest->slide);
	if (!extent || (guest->has_stale_modules && !guest_symbols_find(guest, address)))
		return address;
	guest->nr_named++;
	return extent->start + guest->slide;
}

static void warn_of_fit(const struct guest_symbols *guest, const struct fit *fit)
{
	const char *path = guest->symbols->path;

	if (!guest->is_placed)
		warning("can't tell how far KASLR slid the kernel of VM %d, so its code is shown by address: %s. Give the guest's /proc/kallsyms instead",
			guest->pid,
			fit->verdict == FIT_NO_FUNCTIONS
				? "the file has none of the functions in which Linux is known to exit"
				: "the trace has no halt or other exit that fits the file in just one way");
	else if (!guest->nr_named)
		warning("no exit of VM %d is in a function of %s. Is it of another kernel, or of another boot?",
			guest->pid, path);
	else if (guest->has_stale_modules)
		warning("%s is of another boot of VM %d: its kernel's functions were moved to fit the exits, and modules are shown by address",
			path, guest->pid);
	else if (fit->verdict == FIT_DOUBTFUL)
		warning("%s may be of another kernel than VM %d runs: no exit is in a function that is known to cause it",
			path, guest->pid);
}

static bool check_guest(const struct guest_symbols *guest, struct model *model, GError **err)
{
	struct fit fit = slide_fit(guest->sites, model);
	const char *path = guest->symbols->path;

	if (fit.verdict == FIT_REFUTED)
		return error_set(
			err,
			"%s is of another kernel than VM %d runs: the guest halts at 0x%" PRIx64
			", and however KASLR slid the kernel, the file doesn't fit that",
			path, guest->pid, fit.address);
	if (fit.verdict == FIT_TWO_BOOTS)
		return error_set(
			err,
			"VM %d booted again during the trace, and its kernel moved. Choose the time of one boot with --begin and --end",
			guest->pid);
	if (fit.verdict == FIT_FOUND && guest->is_placed && fit.slide != guest->slide)
		return error_set(err, "%s is of another boot of VM %d: save /proc/kallsyms again",
				 path, guest->pid);
	warn_of_fit(guest, &fit);
	return true;
}

bool symbol_files_check(const struct symbol_files *files, struct model *model, GError **err)
{
	const struct filter *filter = &model->private->filter;

	if (!vm_files_confirm("--symbols", files->specs, files->resolved, model, filter, err))
		return false;
	for (unsigned int i = 0; i < files->guests->len; i++)
		if (ids_select(filter->pids, GUEST_AT(files, i)->pid) &&
		    !check_guest(GUEST_AT(files, i), model, err))
			return false;
	return true;
}
