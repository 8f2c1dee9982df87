// SPDX-License-Identifier: GPL-2.0-only
#include "trace/ctf/files.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "trace/index.h"

#define MAX_STREAMS 65536

/* CHANNEL_CPU, perhaps with _NUMBER. A file of any other name is ignored if it has no packet. */
static bool is_named_like_stream(const char *name)
{
	const char *tail = strrchr(name, '_');

	return tail && tail[1] && !tail[1 + strspn(tail + 1, "0123456789")];
}

/* A snapshot has an empty index folder, so an index is only missed if there are others. */
static bool has_entries(const char *folder)
{
	g_autoptr(GDir) dir = g_dir_open(folder, 0, NULL);

	return dir && g_dir_read_name(dir);
}

static bool has_lost_tail(const char *folder, const char *name, uint64_t size, bool quiet)
{
	g_autofree char *indexes = g_build_filename(folder, INDEX_FOLDER, NULL);
	struct stream_index index = stream_index_read(folder, name);

	if (!quiet && !index.exists && has_entries(indexes))
		warning("%s/%s" INDEX_SUFFIX " is missing; reading the stream without it", indexes,
			name);
	return index.file_size > size;
}

static bool add_file(GTree *streams, const struct trace *trace, bool quiet, const char *folder,
		     const char *name, GError **err)
{
	g_autofree char *path = g_build_filename(folder, name, NULL);
	const struct ctf_metadata *metadata = trace->reader_data;
	bool expected = is_named_like_stream(name);
	struct ctf_file file = { .path = path };
	struct ctf_packet first = {};
	struct ctf_stream *stream;
	struct stat st;
	char *key;

	if (name[0] == '.' || !strcmp(name, "metadata") || stat(path, &st) || !S_ISREG(st.st_mode))
		return true;
	if (access(path, R_OK))
		return !expected || error_set(err, "can't read %s: %s", path, g_strerror(errno));
	/* feed_find_missing() judges an empty file. */
	if (!st.st_size)
		return true;
	file.size = st.st_size;
	file.lost_tail = expected && has_lost_tail(folder, name, file.size, quiet);
	if (ctf_stream_probe(metadata, &file, expected ? UINT64_MAX : 1, &first))
		key = metadata->instance.bits ? g_strdup_printf("%" PRIu64 "/%" PRIu64,
								first.channel->id, first.instance)
					      : g_strdup(name);
	else if (expected)
		key = g_strdup(path); /* a stream of its own, which will report the damage */
	else
		return true;
	stream = g_tree_lookup(streams, key);
	if (stream) {
		g_free(key);
	} else {
		stream = ctf_stream_create(metadata);
		stream->channel = first.channel;
		g_tree_insert(streams, key, stream);
	}
	file.begin = first.bounds.begin;
	file.path = g_steal_pointer(&path);
	g_array_append_val(stream->files, file);
	return g_tree_nnodes(streams) <= MAX_STREAMS ||
	       error_set(err, "%s has more than %d streams", trace->path, MAX_STREAMS);
}

static int compare_files(const void *left, const void *right)
{
	const struct ctf_file *a = left, *b = right;

	return a->begin != b->begin ? (a->begin < b->begin ? -1 : 1) : strcmp(a->path, b->path);
}

static gboolean sort_files(void *key, void *stream, void *data)
{
	g_array_sort(((struct ctf_stream *)stream)->files, compare_files);
	return false;
}

static int compare_keys(const void *a, const void *b, void *data)
{
	return strcmp(a, b);
}

GTree *ctf_files_find(const struct trace *trace, bool quiet, GError **err)
{
	g_autoptr(GTree) streams = g_tree_new_full(compare_keys, NULL, g_free, ctf_stream_destroy);

	for (unsigned int i = 0; i < trace->folders->len; i++) {
		g_autoptr(GDir) dir = g_dir_open(trace->folders->pdata[i], 0, err);
		const char *name;

		if (!dir)
			return NULL;
		while ((name = g_dir_read_name(dir)))
			if (!add_file(streams, trace, quiet, trace->folders->pdata[i], name, err))
				return NULL;
	}
	g_tree_foreach(streams, sort_files, NULL);
	return g_steal_pointer(&streams);
}
