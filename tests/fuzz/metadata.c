// SPDX-License-Identifier: GPL-2.0-only
/* The input is a metadata file. */
#include "trace/ctf/metadata.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(GError) err = NULL;
	enum ctf_refusal refusal;
	struct ctf_metadata *metadata =
		ctf_metadata_parse((const char *)data, size, &refusal, &err);

	g_assert(!metadata != !err);
	if (metadata)
		ctf_metadata_free(metadata);
	return 0;
}
