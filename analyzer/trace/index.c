// SPDX-License-Identifier: GPL-2.0-only
#include "trace/index.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <sys/stat.h>
#include <unistd.h>

#define INDEX_MAGIC 0xc1f1dcc1

/* Big-endian. Version 1.0's entries end before `instance`. */
struct index_header {
	uint32_t magic, major, minor, entry_size;
};

struct index_entry {
	uint64_t offset, packet_bits, content_bits, begin, end, discarded, channel;
	uint64_t instance, sequence;
};

static void read_entries(int fd, struct stream_index *index)
{
	struct index_entry first = {}, last = {};
	struct index_header header;
	off_t size, count, start = sizeof(header);
	ssize_t known;
	struct stat st;

	if (fstat(fd, &st) || read(fd, &header, sizeof(header)) != sizeof(header) ||
	    GUINT32_FROM_BE(header.magic) != INDEX_MAGIC || !header.entry_size)
		return;
	size = GUINT32_FROM_BE(header.entry_size);
	count = (st.st_size - start) / size;
	known = MIN(size, (off_t)sizeof(first));
	if (count < 1 || pread(fd, &first, known, start) != known ||
	    pread(fd, &last, known, start + (count - 1) * size) != known)
		return;
	index->file_size = GUINT64_FROM_BE(last.offset) + GUINT64_FROM_BE(last.packet_bits) / 8;
	index->has_sequence = known == sizeof(first);
	index->first_sequence = GUINT64_FROM_BE(first.sequence);
}

struct stream_index stream_index_read(const char *folder, const char *stream_name)
{
	g_autofree char *path =
		g_strdup_printf("%s/" INDEX_FOLDER "/%s" INDEX_SUFFIX, folder, stream_name);
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct stream_index index = { .exists = fd >= 0 || errno != ENOENT };

	if (fd >= 0) {
		read_entries(fd, &index);
		close(fd);
	}
	return index;
}
