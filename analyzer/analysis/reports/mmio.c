// SPDX-License-Identifier: GPL-2.0-only
/* Memory-mapped I/O, by guest physical address. */
#include "analysis/accesses.h"

static const struct need needs[] = {
	/* A read that user space has to answer fires twice: as unsatisfied, and then as done. */
	ACCESS_EVENT("kvm_mmio", NEED_ONE_OF, .id = "gpa", .selector = "type",
		     .accesses = { ACCESS_IGNORED, ACCESS_READ, ACCESS_WRITE }),
	ACCESS_EVENT("kvm_x86_fast_mmio", NEED_OPTIONAL, .id = "gpa", .accesses = { ACCESS_WRITE }),
	NEEDS_OF_ACCESSES,
	{},
};

const struct report_kind mmio_report = ACCESS_REPORT("mmio", "KVM MMIO accesses", needs);
