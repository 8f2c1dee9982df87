// SPDX-License-Identifier: GPL-2.0-only
/* Port I/O, by port. */
#include "analysis/accesses.h"

static const struct need needs[] = {
	NEEDS_OF_PORTS,
	NEEDS_OF_ACCESSES,
	NEEDS_OF_MAPS,
	{},
};

const struct report_kind ioport_report = ADDRESS_REPORT("ioport", "KVM port accesses", needs);
