// SPDX-License-Identifier: GPL-2.0-only
#include "host/marks.h"

#include <unistd.h>

#include "host/daemons.h"
#include "host/host.h"

static const char *const modes[] = {
	[SESSION_EVENTS_REPORTS] = "default",
	[SESSION_EVENTS_IRQ] = "irq",
	[SESSION_EVENTS_ALL] = "all",
	[SESSION_EVENTS_SPANS] = "light",
};

static void write_pids(struct facts *facts, const char *key, const GArray *pids)
{
	for (unsigned int i = 0; pids && i < pids->len; i++)
		facts_write(facts, FACTS_HOST, key, ids_at(pids, i), NULL);
}

static void describe_recording(const struct marks *marks)
{
	const struct session_config *config = marks->config;

	facts_write(config->facts, FACTS_HOST, SCHEMA_FACT_START, 0, modes[config->events]);
	write_pids(config->facts, SCHEMA_FACT_FILTER_PID, config->pids);
	write_pids(config->facts, SCHEMA_FACT_RECORDER, marks->recorders);
	settings_write(marks->settings);
	qemu_maps_write(marks->maps);
}

static void describe_vms(struct marks *marks)
{
	facts_list_vcpus(marks->config->facts);
	cgroups_write(marks->cgroups);
}

void marks_init(struct marks *marks, const struct session *session,
		const struct qemu_maps_config *maps)
{
	*marks = (struct marks){ .config = session_config(session) };
	marks->maps = qemu_maps_ask(maps, marks->config->facts, marks->config->pids);
	marks->settings = settings_create(marks->config->facts, marks->config->pids);
	marks->cgroups = cgroups_create(marks->config->facts, marks->config->pids);
}

void marks_start(struct marks *marks, const struct session *session)
{
	/* A trace has the host's pids. */
	if (marks->config->facts && host_has_initial_pids()) {
		ids_add(&marks->recorders, getpid());
		ids_add(&marks->recorders, session_watchdog_pid(session));
		daemons_list(&marks->recorders);
	}
	describe_recording(marks);
	describe_vms(marks);
}

void marks_poll(struct marks *marks)
{
	cgroups_poll(marks->cgroups);
	settings_poll(marks->settings);
	qemu_maps_poll(marks->maps);
}

void marks_end(struct marks *marks)
{
	facts_list_vms(marks->config->facts);
	describe_vms(marks);
	facts_write(marks->config->facts, FACTS_HOST, SCHEMA_FACT_END, 0, NULL);
}

void marks_repeat(struct marks *marks)
{
	describe_recording(marks);
	marks_end(marks);
}

void marks_deinit(struct marks *marks)
{
	g_clear_pointer(&marks->recorders, g_array_unref);
	g_clear_pointer(&marks->cgroups, cgroups_destroy);
	g_clear_pointer(&marks->settings, settings_destroy);
	g_clear_pointer(&marks->maps, qemu_maps_destroy);
}
