// SPDX-License-Identifier: GPL-2.0-only
/* Port I/O, by port. */
#include "analysis/accesses.h"

static const struct need needs[] = {
	ACCESS_EVENT("kvm_x86_pio", NEED_ONE_OF, .id = "port", .selector = "rw",
		     .accesses = { ACCESS_READ, ACCESS_WRITE }),
	NEEDS_OF_ACCESSES,
	{},
};

const struct report_kind ioport_report = ACCESS_REPORT("ioport", "KVM port accesses", needs);
