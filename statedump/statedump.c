// SPDX-License-Identifier: GPL-2.0-only
#include "fault.h"
#include "statedump/statedump.h"
#include "probes/catalog.h"
#include "probes/loaded.h"
#include "statedump/rows.h"

/* After LTTng's own probe, so that our rows follow lttng_statedump_start. */
#define HOOK_PRIORITY (TRACEPOINT_DEFAULT_PRIO - 1)

static struct tracepoint *start_tracepoint;

static void on_statedump_start(void *data, struct lttng_kernel_session *session)
{
	if (!catalog_is_built())
		return;
	/* Gaps first: a host with very many vCPUs can fill a small channel. */
	gap_dump(session);
	rows_write(session);
}

static void dump_to_all(void *unused)
{
	rows_write(NULL);
}

void statedump_to_all(void)
{
	outlet_call(dump_to_all, NULL);
}

int statedump_init(void)
{
	struct module *module = loaded_module_get("lttng_statedump");
	int error;

	/* lttng-tracer links against that module, and we against lttng-tracer, so it stays. */
	if (module)
		start_tracepoint = loaded_tracepoint(module, "lttng_statedump_start");
	module_put(module);
	if (!start_tracepoint) {
		pr_err("can't find lttng_statedump_start: LTTng must be built as modules\n");
		return -ENOENT;
	}
	error = rows_init();
	if (error)
		return error;
	error = fallible(-ENOMEM,
			 tracepoint_probe_register_prio(start_tracepoint, on_statedump_start, NULL,
							HOOK_PRIORITY));
	if (error)
		rows_exit();
	return error;
}

void statedump_exit(void)
{
	tracepoint_probe_unregister(start_tracepoint, on_statedump_start, NULL);
	tracepoint_synchronize_unregister();
	rows_exit();
}
