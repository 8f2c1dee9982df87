// SPDX-License-Identifier: GPL-2.0-only
#include "trace/trace.h"

#include <errno.h>
#include <dirent.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "trace/ctf/metadata.h"
#include "trace/readers.h"
#include "schema.h"

/* A relay's HOST/SESSION/archives/CHUNK/kernel is five deep. */
#define MAX_DEPTH 8
#define MAX_FOLDERS 100000
#define MAX_METADATA_MIB 16

struct search {
	GPtrArray *found; /* folders with metadata */
	GHashTable *visited;
	char *orphan; /* a folder with an index but no metadata */
};

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.' && entry->d_type != DT_REG;
}

static bool has_child(const char *folder, const char *name, GFileTest test)
{
	g_autofree char *path = g_build_filename(folder, name, NULL);

	return g_file_test(path, test);
}

/* NOLINTNEXTLINE(misc-no-recursion): MAX_DEPTH bounds it. */
static bool search_folder(struct search *search, const char *folder, int depth, GError **err)
{
	g_autofree char *name = g_path_get_basename(folder);
	struct stat st;
	struct dirent **entries;
	bool ok = true;
	int count;

	if (stat(folder, &st) ||
	    !g_hash_table_add(search->visited, g_strdup_printf("%ju:%ju", (uintmax_t)st.st_dev,
							       (uintmax_t)st.st_ino)))
		return true;
	if (g_hash_table_size(search->visited) > MAX_FOLDERS)
		return error_set(err,
				 "there are more than %d folders to search: name the trace's own",
				 MAX_FOLDERS);
	if (access(folder, R_OK | X_OK))
		return !strcmp(name, "lost+found") ||
		       error_set(err,
				 "can't read %s: %s. Run as the user who recorded it, or as root",
				 folder, g_strerror(errno));
	if (has_child(folder, "metadata", G_FILE_TEST_IS_REGULAR)) {
		g_ptr_array_add(search->found, g_strdup(folder));
		return true;
	}
	if (!search->orphan &&
	    (!strcmp(name, "kernel") || has_child(folder, "index", G_FILE_TEST_IS_DIR)))
		search->orphan = g_strdup(folder);
	count = depth < MAX_DEPTH ? scandir(folder, &entries, is_visible, alphasort) : -1;
	for (int i = 0; i < count; i++) {
		g_autofree char *child = g_build_filename(folder, entries[i]->d_name, NULL);

		if (ok && g_file_test(child, G_FILE_TEST_IS_DIR))
			ok = search_folder(search, child, depth + 1, err);
		free(entries[i]);
	}
	if (count >= 0)
		free(entries);
	return ok;
}

static GPtrArray *find_folders(const char *path, GError **err)
{
	g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GHashTable) visited =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	struct search search = { .found = found, .visited = visited };
	struct stat st;
	bool ok = false;

	if (stat(path, &st))
		error_put(err, "can't open %s: %s", path, g_strerror(errno));
	else if (!S_ISDIR(st.st_mode))
		error_put(err, "%s is not a trace: a trace is a folder", path);
	else
		ok = search_folder(&search, path, 0, err);
	if (ok && !found->len && search.orphan)
		ok = error_set(err,
			       "%s/metadata is missing, and the streams can't be read without it",
			       search.orphan);
	else if (ok && !found->len)
		ok = error_set(err, "%s is not a trace: no folder in it has a metadata file", path);
	else if (ok && search.orphan)
		warning("%s/metadata is missing; that folder is left out", search.orphan);
	g_free(search.orphan);
	return ok ? g_steal_pointer(&found) : NULL;
}

static bool is_kvm_event(const char *name)
{
	return g_str_has_prefix(name, "kvm_") || !strcmp(name, SCHEMA_EVENT_SPAN);
}

static bool has_kvm_events(const struct ctf_metadata *metadata)
{
	for (unsigned int i = 0; i < metadata->events->len; i++)
		if (is_kvm_event(((struct ctf_event *)metadata->events->pdata[i])->class.name))
			return true;
	return false;
}

static struct trace *trace_create(const char *path, const char *folder,
				  struct ctf_metadata *metadata)
{
	struct trace *trace = g_new0(struct trace, 1);

	trace->path = g_strdup(path);
	trace->hostname = g_strdup(metadata ? metadata->hostname : "");
	trace->metadata = metadata;
	trace->folders = g_ptr_array_new_with_free_func(g_free);
	g_ptr_array_add(trace->folders, g_strdup(folder));
	return trace;
}

/* Chunks and snapshots share their tracing session's UUID. The latest metadata covers them all. */
static void add_native(GPtrArray *traces, const char *path, const char *folder,
		       struct ctf_metadata *metadata)
{
	for (unsigned int i = 0; metadata->uuid && i < traces->len; i++) {
		struct trace *trace = traces->pdata[i];
		struct ctf_metadata *other = trace->metadata;

		if (!other || g_strcmp0(other->uuid, metadata->uuid) ||
		    strcmp(other->hostname, metadata->hostname) != 0)
			continue;
		g_ptr_array_add(trace->folders, g_strdup(folder));
		if (metadata->events->len > other->events->len)
			trace->metadata = metadata;
		ctf_metadata_free(trace->metadata == metadata ? other : metadata);
		return;
	}
	g_ptr_array_add(traces, trace_create(path, folder, metadata));
}

/* The library joins chunks itself, given the folders of one recording. */
static bool add_foreign(GPtrArray *traces, const char *path, const char *folder, GError **err)
{
	struct trace *trace = trace_create(path, folder, NULL);

	if (!babeltrace_try(trace, err)) {
		trace_close(trace);
		return false;
	}
	for (unsigned int i = 0; trace->identity && i < traces->len; i++) {
		struct trace *other = traces->pdata[i];

		if (!g_strcmp0(other->identity, trace->identity) &&
		    !strcmp(other->hostname, trace->hostname)) {
			g_ptr_array_add(other->folders, g_strdup(folder));
			trace_close(trace);
			return true;
		}
	}
	g_ptr_array_add(traces, trace);
	return true;
}

static bool load_file(const char *file, char **bytes, size_t *length, GError **err)
{
	struct stat st;

	if (stat(file, &st) || access(file, R_OK))
		return error_set(err,
				 "can't read %s: %s. Run as the user who recorded it, or as root",
				 file, g_strerror(errno));
	if (st.st_size >> 20 >= MAX_METADATA_MIB)
		return error_set(err, "%s is larger than the limit of %d MiB", file,
				 MAX_METADATA_MIB);
	return g_file_get_contents(file, bytes, length, err);
}

/* Sets *has_kvm if the folder holds KVM events, and then adds it to `traces`. */
static bool add_folder(GPtrArray *traces, const char *path, const char *folder, bool *has_kvm,
		       GError **err)
{
	g_autofree char *file = g_build_filename(folder, "metadata", NULL);
	bool forced = !g_strcmp0(getenv("LTTNG_KVM_READER"), "babeltrace");
	g_autoptr(GError) ours = NULL;
	g_autoptr(GError) theirs = NULL;
	g_autofree char *bytes = NULL;
	enum ctf_refusal refusal;
	struct ctf_metadata *metadata;
	size_t length;

	if (!load_file(file, &bytes, &length, err))
		return false;
	metadata = ctf_metadata_parse(bytes, length, &refusal, &ours);
	if (metadata && !forced && has_kvm_events(metadata)) {
		add_native(traces, path, folder, metadata);
		*has_kvm = true;
		return true;
	}
	if (metadata)
		ctf_metadata_free(metadata);
	else if (refusal == CTF_BROKEN)
		return error_set(err, "%s is damaged: %s", file, ours->message);
	else if (refusal == CTF_VERSION_2 && !babeltrace_reads_ctf2())
		return error_set(
			err,
			"%s is a CTF 2 trace, which needs libbabeltrace2 2.1 or later. Or record CTF 1.8: lttng create --trace-format=ctf-1.8",
			folder);
	if ((metadata && !forced) ||
	    (!memmem(bytes, length, "\"kvm_", 5) &&
	     !memmem(bytes, length, SCHEMA_EVENT_SPAN, strlen(SCHEMA_EVENT_SPAN))))
		return true;
	*has_kvm = true;
	return add_foreign(traces, path, folder, &theirs) ||
	       error_set(err, "can't read %s (%s): %s", file,
			 ours ? ours->message : "as asked, with libbabeltrace2", theirs->message);
}

GPtrArray *traces_open(char *const *paths, int nr_paths, GError **err)
{
	g_autoptr(GPtrArray) traces = g_ptr_array_new_with_free_func((GDestroyNotify)trace_close);

	for (int i = 0; i < nr_paths; i++) {
		g_autoptr(GPtrArray) folders = find_folders(paths[i], err);
		bool has_kvm = false;

		if (!folders)
			return NULL;
		for (unsigned int f = 0; f < folders->len; f++)
			if (!add_folder(traces, paths[i], folders->pdata[f], &has_kvm, err))
				return NULL;
		if (!has_kvm) {
			error_put(err, "%s has no KVM events. Record them with 'lttng-kvm record'",
				  paths[i]);
			return NULL;
		}
	}
	return g_steal_pointer(&traces);
}

struct trace *trace_open(const char *path, GError **err)
{
	g_autoptr(GPtrArray) traces = traces_open((char *const *)&path, 1, err);

	if (!traces)
		return NULL;
	if (traces->len == 1)
		return g_ptr_array_steal_index(traces, 0);
	error_put(err, "%s holds %u recordings: name one, such as %s", path, traces->len,
		  (char *)((struct trace *)traces->pdata[0])->folders->pdata[0]);
	return NULL;
}

void trace_close(struct trace *trace)
{
	if (!trace)
		return;
	if (trace->metadata)
		ctf_metadata_free(trace->metadata);
	if (trace->classes)
		g_ptr_array_unref(trace->classes);
	g_ptr_array_unref(trace->folders);
	g_free(trace->identity);
	g_free(trace->hostname);
	g_free(trace->path);
	g_free(trace);
}

bool trace_read(struct trace *trace, const struct trace_sink *sink, GError **err)
{
	return trace->metadata ? ctf_read(trace, sink, err) : babeltrace_read(trace, sink, err);
}
