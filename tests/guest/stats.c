// SPDX-License-Identifier: GPL-2.0-only
/* KVM's own statistics of a vCPU, from KVM_GET_STATS_FD. */
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "guest.h"

struct statistic {
	char name[64];
	off_t offset;
	bool is_scalar;
};

static void read_at(int fd, void *buffer, size_t size, off_t offset)
{
	if (pread(fd, buffer, size, offset) < 0)
		err(EXIT_FAILURE, "reading KVM's statistics");
}

static bool describe(int fd, uint32_t index, struct statistic *statistic)
{
	struct kvm_stats_header header;
	struct kvm_stats_desc desc;
	off_t at;

	read_at(fd, &header, sizeof(header), 0);
	if (index >= header.num_desc)
		return false;
	at = (off_t)(header.desc_offset + index * (sizeof(desc) + header.name_size));
	read_at(fd, &desc, sizeof(desc), at);
	*statistic = (struct statistic){ .offset = header.data_offset + desc.offset,
					 .is_scalar = desc.size == 1 };
	read_at(fd, statistic->name, sizeof(statistic->name) - 1, at + (off_t)sizeof(desc));
	return true;
}

off_t stats_find(int fd, const char *name)
{
	struct statistic statistic;

	for (uint32_t i = 0; describe(fd, i, &statistic); i++)
		if (!strcmp(statistic.name, name))
			return statistic.offset;
	errx(EXIT_FAILURE, "KVM has no statistic '%s'", name);
}

uint64_t stats_read(int fd, off_t offset)
{
	uint64_t value = 0;

	read_at(fd, &value, sizeof(value), offset);
	return value;
}

void stats_print(FILE *out, int fd)
{
	struct statistic statistic;
	const char *separator = "";

	fputs("\"stats\": {", out);
	for (uint32_t i = 0; describe(fd, i, &statistic); i++) {
		if (!statistic.is_scalar)
			continue;
		fprintf(out, "%s\"%s\": %lu", separator, statistic.name,
			stats_read(fd, statistic.offset));
		separator = ", ";
	}
	fputs("}", out);
}
