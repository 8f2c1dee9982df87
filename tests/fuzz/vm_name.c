// SPDX-License-Identifier: GPL-2.0-only
/* The input is a process's command line. A name must lie within one of its arguments. */
#include <glib.h>

#include "tables/vm_name.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char name[LKVM_VM_NAME_SIZE];

	lkvm_vm_name_parse((const char *)data, size, name);
	/* Up to its first comma, which the line has doubled. */
	g_assert(!name[0] || memmem(data, size, name, strcspn(name, ",")));
	return 0;
}
