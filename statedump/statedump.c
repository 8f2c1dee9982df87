// SPDX-License-Identifier: GPL-2.0-only
#include "fault.h"
#include "probes/kernel/symbols.h"
#include "probes/kvm/catalog.h"
#include "statedump/rows.h"
#include "statedump/statedump.h"

/* After LTTng's own probe, so that our rows follow lttng_statedump_start. */
#define HOOK_PRIORITY (TRACEPOINT_DEFAULT_PRIO - 1)

static struct tracepoint *lkvm_statedump_start_tracepoint;

static void lkvm_statedump_on_statedump_start(void *data, struct lttng_kernel_session *session)
{
	if (!lkvm_catalog_is_built())
		return;
	/* Gaps first: a host with very many vCPUs can fill a small channel. */
	lkvm_gap_dump(session);
	lkvm_rows_write(session);
}

static void lkvm_statedump_dump_to_all(void *unused)
{
	lkvm_rows_write(NULL);
}

void lkvm_statedump_to_all(void)
{
	lkvm_proxy_call_in_probe(lkvm_statedump_dump_to_all, NULL);
}

int lkvm_statedump_init(void)
{
	struct module *module = lkvm_module_get("lttng_statedump");
	int error;

	/* lttng-tracer links against that module, and we against lttng-tracer, so it stays. */
	if (module)
		lkvm_statedump_start_tracepoint =
			lkvm_module_tracepoint(module, "lttng_statedump_start");
	module_put(module);
	if (!lkvm_statedump_start_tracepoint) {
		pr_err("can't find lttng_statedump_start: LTTng must be built as modules\n");
		return -ENOENT;
	}
	error = lkvm_rows_init();
	if (error)
		return error;
	error = lkvm_fallible(-ENOMEM,
			      tracepoint_probe_register_prio(lkvm_statedump_start_tracepoint,
							     lkvm_statedump_on_statedump_start,
							     NULL, HOOK_PRIORITY));
	if (error)
		lkvm_rows_exit();
	return error;
}

void lkvm_statedump_exit(void)
{
	tracepoint_probe_unregister(lkvm_statedump_start_tracepoint,
				    lkvm_statedump_on_statedump_start, NULL);
	tracepoint_synchronize_unregister();
	lkvm_rows_exit();
}
