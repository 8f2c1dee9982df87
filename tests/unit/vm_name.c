// SPDX-License-Identifier: GPL-2.0-only
/* Prints the name in each command line, and a NUL. On standard input, each has its size before it.
 */
#include "tables/vm_name.h"

int main(void)
{
	uint16_t size;

	while (fread(&size, sizeof(size), 1, stdin) == 1) {
		/* An exact copy, so that the sanitizer sees a read past its end. */
		char *line = malloc(size), name[LKVM_VM_NAME_SIZE];

		if (!line || fread(line, 1, size, stdin) != size)
			abort();
		lkvm_vm_name_parse(line, size, name);
		fwrite(name, 1, strlen(name) + 1, stdout);
		free(line);
	}
	return 0;
}
