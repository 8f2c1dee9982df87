// SPDX-License-Identifier: GPL-2.0-only
/* Built only for a kernel with CONFIG_FAULT_INJECTION. Sites are numbered as they are first
 * reached. */
#include <linux/module.h>
#include <linux/spinlock.h>

#include "fault.h"

static unsigned int fail_site, fail_call = 1;
module_param(fail_site, uint, 0444);
MODULE_PARM_DESC(fail_site, "for tests: which allocation or registration fails, from 1");
module_param(fail_call, uint, 0444);
MODULE_PARM_DESC(fail_call, "for tests: at which of its calls it fails, from 1");

bool fault_strikes(struct fault_site *site)
{
	static DEFINE_SPINLOCK(lock);
	static unsigned int nr_sites;
	bool strikes;

	spin_lock(&lock);
	if (!site->number)
		site->number = ++nr_sites;
	strikes = site->number == fail_site && ++site->calls == fail_call;
	spin_unlock(&lock);
	if (strikes)
		pr_info("injected a failure at %s:%u\n", site->file, site->line);
	return strikes;
}
