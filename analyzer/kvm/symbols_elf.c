// SPDX-License-Identifier: GPL-2.0-only
/* The symbol table of a vmlinux. */
#include <gelf.h>

#include "kvm/symbols.h"

#define MAX_NAMES_MIB 128

static bool refuse_damaged(const struct symbols *symbols, GError **err)
{
	return error_set(err, "%s is an ELF file that is cut short or damaged, or is in a pipe",
			 symbols->path);
}

static bool get_section(Elf *elf, size_t index, GElf_Shdr *header)
{
	return gelf_getshdr(elf_getscn(elf, index), header);
}

/* nm's letter for code, 'd' for other things that have an address, and else 0. */
static char type_of(Elf *elf, const GElf_Sym *symbol)
{
	int type = GELF_ST_TYPE(symbol->st_info);
	GElf_Shdr section;

	if (type == STT_SECTION || symbol->st_shndx == SHN_UNDEF ||
	    symbol->st_shndx >= SHN_LORESERVE || !get_section(elf, symbol->st_shndx, &section))
		return 0;
	if (!(section.sh_flags & SHF_EXECINSTR) || type == STT_OBJECT)
		return 'd';
	return GELF_ST_BIND(symbol->st_info) == STB_LOCAL ? 't' : 'T';
}

static bool read_table(struct symbols *symbols, Elf *elf, size_t index, const GElf_Shdr *header,
		       GError **err)
{
	size_t bytes = 0;
	GElf_Shdr names;
	Elf_Data *data;
	GElf_Sym entry;

	if (header->sh_size > gelf_fsize(elf, ELF_T_SYM, SYMBOLS_MAX, EV_CURRENT))
		return error_set(err, "%s has more than the limit of %d symbols", symbols->path,
				 SYMBOLS_MAX);
	data = elf_getdata(elf_getscn(elf, index), NULL);
	/* libelf would unpack compressed names, to any size. */
	if (!data || !get_section(elf, header->sh_link, &names) ||
	    (names.sh_flags & SHF_COMPRESSED) || names.sh_size > MAX_NAMES_MIB << 20)
		return refuse_damaged(symbols, err);
	for (int i = 0; gelf_getsym(data, i, &entry); i++) {
		const char *name = elf_strptr(elf, header->sh_link, entry.st_name);
		struct symbol symbol = { entry.st_value, name,
					 .size = MIN(entry.st_size, UINT32_MAX) };
		size_t length = name ? strnlen(name, SYMBOL_NAME_MAX + 1) : 0;
		char type = type_of(elf, &entry);

		/* Symbols can share a name's bytes, so the names can add up to more than the file.
		 */
		bytes += length;
		if (!name || bytes > MAX_NAMES_MIB << 20)
			return refuse_damaged(symbols, err);
		if (type && length && length <= SYMBOL_NAME_MAX &&
		    !symbols_add(symbols, symbol, type, err))
			return false;
	}
	return true;
}

static bool read_elf(struct symbols *symbols, Elf *elf, GError **err)
{
	GElf_Shdr section;
	GElf_Ehdr header;
	size_t count;

	/* The list of sections is at the end, and libelf finds none in a file that is cut. */
	if (!gelf_getehdr(elf, &header) || elf_getshdrnum(elf, &count) ||
	    (header.e_shoff && !count))
		return refuse_damaged(symbols, err);
	if (header.e_type == ET_REL)
		return error_set(
			err,
			"%s is a module or an object file, with no addresses. The guest's /proc/kallsyms has those of its modules",
			symbols->path);
	for (size_t i = 1; i < count; i++)
		if (get_section(elf, i, &section) && section.sh_type == SHT_SYMTAB)
			return read_table(symbols, elf, i, &section, err);
	return error_set(
		err,
		"%s is stripped of its symbols: give the vmlinux of the kernel's debug package, or the guest's /proc/kallsyms",
		symbols->path);
}

bool symbols_read_elf(struct symbols *symbols, int fd, GError **err)
{
	Elf *elf;
	bool ok;

	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_READ, NULL);
	symbols->is_linked = true;
	ok = elf ? read_elf(symbols, elf, err) : refuse_damaged(symbols, err);
	elf_end(elf);
	return ok;
}
