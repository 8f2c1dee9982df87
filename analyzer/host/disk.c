// SPDX-License-Identifier: GPL-2.0-only
#include "host/disk.h"

#include <fts.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

static FTS *walk(const char *path)
{
	char *paths[] = { (char *)path, NULL };

	return fts_open(paths, FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV, NULL);
}

uint64_t disk_used(const char *path)
{
	FTS *tree = walk(path);
	uint64_t bytes = 0;
	FTSENT *entry;

	if (!tree)
		return 0;
	while ((entry = fts_read(tree)))
		if (entry->fts_info == FTS_F)
			bytes += entry->fts_statp->st_size;
	fts_close(tree);
	return bytes;
}

uint64_t disk_free(const char *path)
{
	struct statvfs fs;

	if (statvfs(path, &fs) || !fs.f_blocks)
		return UINT64_MAX;
	return (uint64_t)fs.f_bavail * fs.f_frsize;
}

void disk_remove(const char *path)
{
	FTS *tree = walk(path);
	FTSENT *entry;

	if (!tree)
		return;
	/* A folder comes twice: as FTS_D before its contents, and again after them. */
	while ((entry = fts_read(tree)))
		if (entry->fts_info != FTS_D)
			(void)remove(entry->fts_path);
	fts_close(tree);
}
