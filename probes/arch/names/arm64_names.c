// SPDX-License-Identifier: GPL-2.0-only
#include <linux/arm-smccc.h>
#include <uapi/linux/psci.h>
#include <asm/esr.h>
#include <asm/sysreg.h>

#include "probes/arch/names.h"
#include "schema.h"

#include "header_names.inc"

/* An abort's status code, from Arm's manual. The headers name only some. */
static const struct lkvm_enum_row lkvm_names_fault_status[] = {
	{ 0x00, "ADDRESS_SIZE_L0" }, { 0x01, "ADDRESS_SIZE_L1" }, { 0x02, "ADDRESS_SIZE_L2" },
	{ 0x03, "ADDRESS_SIZE_L3" }, { 0x04, "TRANSLATION_L0" },  { 0x05, "TRANSLATION_L1" },
	{ 0x06, "TRANSLATION_L2" },  { 0x07, "TRANSLATION_L3" },  { 0x08, "ACCESS_FLAG_L0" },
	{ 0x09, "ACCESS_FLAG_L1" },  { 0x0a, "ACCESS_FLAG_L2" },  { 0x0b, "ACCESS_FLAG_L3" },
	{ 0x0c, "PERMISSION_L0" },   { 0x0d, "PERMISSION_L1" },	  { 0x0e, "PERMISSION_L2" },
	{ 0x0f, "PERMISSION_L3" },   { 0x10, "EXTERNAL_ABORT" },  { 0x11, "TAG_CHECK" },
	{ 0x18, "PARITY" },	     { 0x21, "ALIGNMENT" },	  { 0x2b, "TRANSLATION_L-1" },
	{ 0x30, "TLB_CONFLICT" },
};

/* A trap's syndrome has the five parts of a register's number in another order than sys_reg(). */
static int lkvm_names_add_registers(const struct lkvm_arch_binder *binder)
{
	struct lkvm_enum_map *map = lkvm_enum_set_new_map(binder->set, "arm64_system_register");
	struct lkvm_enum_use use = { .field = "hsr",
				     .map = map,
				     .mask = ESR_ELx_SYS64_ISS_SYS_MASK };
	int error = map ? 0 : -ENOMEM;
	unsigned int i;

	for (i = 0; !error && i < ARRAY_SIZE(lkvm_header_system_registers); i++) {
		const struct lkvm_enum_row *row = &lkvm_header_system_registers[i];

		error = lkvm_enum_map_add(
			map,
			ESR_ELx_SYS64_ISS_SYS_VAL(sys_reg_Op0(row->id), sys_reg_Op1(row->id),
						  sys_reg_Op2(row->id), sys_reg_CRn(row->id),
						  sys_reg_CRm(row->id)),
			row->symbol + strlen("SYS_"));
	}
	return error ?: binder->bind(binder, "kvm_arm64_handle_sys_reg", &use);
}

static const struct lkvm_fixed_table lkvm_names_tables[] = {
	{ "arm64_smccc_call",
	  LKVM_ROWS(lkvm_header_smccc_calls),
	  "kvm_arm64_hvc_arm64",
	  { .field = "r0", .mask = U32_MAX } },
	{ "arm64_fault_status",
	  LKVM_ROWS(lkvm_names_fault_status),
	  "kvm_arm64_guest_fault",
	  { .field = "hsr", .mask = ESR_ELx_FSC } },
};

int lkvm_names_add(const struct lkvm_arch_binder *binder)
{
	struct lkvm_enum_use class = {
		.field = "hsr",
		.part = "class",
		.map = lkvm_enum_set_find(binder->set, SCHEMA_TABLE_ARM64_TRAP),
		.shift = ESR_ELx_EC_SHIFT,
		.mask = ESR_ELx_EC_MAX,
	};

	return lkvm_names_add_registers(binder)
		?: binder->add_fixed(binder, LKVM_ROWS(lkvm_names_tables))
		?: binder->bind(binder, "kvm_arm64_guest_fault", &class);
}
