// SPDX-License-Identifier: GPL-2.0-only
/* The parameters that choose a fault. Built only with CONFIG_LKVM_FAULT_INJECTION=y. */
#include <linux/atomic.h>
#include <linux/module.h>
#include <linux/string.h>

#include "fault.h"

static char lkvm_fault_site[64];
module_param_string(fail_site, lkvm_fault_site, sizeof(lkvm_fault_site), 0444);
MODULE_PARM_DESC(fail_site, "for tests: the allocation or registration that fails, as file.c:line");
static unsigned int lkvm_fault_call = 1;
module_param_named(fail_call, lkvm_fault_call, uint, 0444);
MODULE_PARM_DESC(fail_call, "for tests: at which of its calls it fails, from 1; 0 is all");

bool lkvm_should_fail(const char *site)
{
	static atomic_t calls;

	if (strcmp(kbasename(site), lkvm_fault_site) ||
	    (lkvm_fault_call && atomic_inc_return(&calls) != lkvm_fault_call))
		return false;
	pr_info("injected a failure at %s\n", lkvm_fault_site);
	return true;
}
