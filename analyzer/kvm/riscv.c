// SPDX-License-Identifier: GPL-2.0-only
#include "kvm/arch.h"

/* No exit reason means only a halt: WFI traps as a virtual instruction, and so do others. */
const struct arch arch_riscv = {
	.event_prefix = "kvm_riscv_",
	.pc_field = "sepc",
};
