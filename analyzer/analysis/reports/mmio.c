// SPDX-License-Identifier: GPL-2.0-only
/* Memory-mapped I/O, by guest physical address. */
#include "analysis/accesses.h"

static const struct need needs[] = {
	NEEDS_OF_MMIO,
	NEEDS_OF_ACCESSES,
	NEEDS_OF_MAPS,
	{},
};

const struct report_kind mmio_report = ADDRESS_REPORT("mmio", "KVM MMIO accesses", needs);
