// SPDX-License-Identifier: GPL-2.0-only
#include "probes/kvm/locks.h"

DEFINE_MUTEX(lkvm_catalog_mutex);
DEFINE_MUTEX(lkvm_arming_mutex);
