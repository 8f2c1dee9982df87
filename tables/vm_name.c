// SPDX-License-Identifier: GPL-2.0-only
#include "tables/vm_name.h"

/* Firecracker's limit. */
#define MAX_ID_LENGTH 64
#define MAX_CONTINUATION_BYTES 3

/* What follows `prefix` in `text`, or NULL if it doesn't start so. */
static const char *lkvm_vm_name_after(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) ? NULL : text + strlen(prefix);
}

/* In QEMU's lists a single comma ends a value, and two stand for one. */
static bool lkvm_vm_name_ends_value(const char *at)
{
	return !at[0] || (at[0] == ',' && at[1] != ',');
}

static const char *lkvm_vm_name_next(const char *at)
{
	return at + (*at == ',' ? 2 : 1);
}

static bool lkvm_vm_name_is_continuation(char byte)
{
	return (byte & 0xc0) == 0x80;
}

static void lkvm_vm_name_copy_value(const char *at, char *name)
{
	size_t length = 0, dropped = 0;

	for (; !lkvm_vm_name_ends_value(at) && length < LKVM_VM_NAME_SIZE - 1;
	     at = lkvm_vm_name_next(at))
		name[length++] = *at;
	if (lkvm_vm_name_is_continuation(*at))
		do
			length--;
		while (++dropped < MAX_CONTINUATION_BYTES &&
		       lkvm_vm_name_is_continuation(name[length]));
	name[length] = '\0';
}

/* The name is the value of `guest`, or the first item if that has no key. The last one counts. */
static void lkvm_vm_name_from_list(const char *at, char *name)
{
	if (at[strcspn(at, "=,")] != '=')
		lkvm_vm_name_copy_value(at, name);
	while (*at) {
		const char *value = lkvm_vm_name_after(at, "guest=");

		if (value)
			lkvm_vm_name_copy_value(value, name);
		while (!lkvm_vm_name_ends_value(at))
			at = lkvm_vm_name_next(at);
		if (*at)
			at++;
	}
}

/* Another program's `--id` could be anything, so take only what Firecracker would. */
static bool lkvm_vm_name_is_id(const char *text)
{
	size_t length;

	for (length = 0; text[length]; length++) {
		unsigned char byte = text[length];

		if (byte > 'z' || !(isalnum(byte) || byte == '-' || byte == '_'))
			return false;
	}
	return length && length <= MAX_ID_LENGTH && text[0] != '-';
}

void lkvm_vm_name_parse(const char *line, size_t size, char name[LKVM_VM_NAME_SIZE])
{
	const char *argument, *end, *previous = NULL, *id = NULL;

	name[0] = '\0';
	for (argument = line; (end = memchr(argument, '\0', line + size - argument));
	     argument = end + 1) {
		const char *option = previous, *value;

		/* The first is the program. */
		previous = argument == line ? "" : argument;
		if (!option)
			continue;
		if (!strcmp(option, "-name") || !strcmp(option, "--name"))
			value = argument;
		else
			value = lkvm_vm_name_after(argument, "--name=");
		if (value) {
			lkvm_vm_name_from_list(value, name);
			previous = "";
			continue;
		}
		/* The rest is for a program that the VMM runs. */
		if (!strcmp(argument, "--"))
			break;
		value = strcmp(option, "--id") ? lkvm_vm_name_after(argument, "--id=") : argument;
		if (value && lkvm_vm_name_is_id(value))
			id = value;
	}
	if (!name[0] && id)
		memcpy(name, id, strlen(id) + 1);
}
