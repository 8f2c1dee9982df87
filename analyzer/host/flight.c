// SPDX-License-Identifier: GPL-2.0-only
/*
 * The trigger notifies, and we take the snapshot: LTTng's own snapshot action limits its rate by
 * count and not by time, has no cap, and doesn't notice a full disk.
 */
#include "host/flight.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/times.h"
#include "host/disk.h"
#include "host/status.h"

#define DEFAULT_MAX_BYTES (UINT64_C(1) << 30)
#define DEFAULT_MIN_SNAPSHOTS 4

bool flight_init(struct flight *flight, const struct flight_config *config, struct session *session,
		 const char *folder, GError **err)
{
	uint64_t largest = session_capacity(session);

	*flight = (struct flight){ .config = *config, .session = session, .folder = folder };
	if (!config->max_bytes)
		flight->config.max_bytes = MAX(DEFAULT_MAX_BYTES, DEFAULT_MIN_SNAPSHOTS * largest);
	if (flight->config.max_bytes < largest)
		return error_set(
			err, "one snapshot can take %s: raise --max-disk or lower --buffer-size",
			size_text(largest).text);
	flight->trigger = trigger_create(session, config->threshold_ns, err);
	return flight->trigger;
}

void flight_deinit(struct flight *flight)
{
	g_clear_pointer(&flight->trigger, trigger_destroy);
}

/* Moves the one folder that is in `staging` to its place. Returns its new path. */
static char *publish(const struct flight *flight, const char *staging, GError **err)
{
	g_autoptr(GDir) dir = g_dir_open(staging, 0, NULL);
	const char *name = dir ? g_dir_read_name(dir) : NULL;
	g_autofree char *from = NULL, *to = NULL;

	if (!name) {
		error_put(err, "LTTng wrote no snapshot in %s", staging);
		return NULL;
	}
	from = g_build_filename(staging, name, NULL);
	to = g_build_filename(flight->folder, name, NULL);
	if (rename(from, to)) {
		error_put(err, "can't move a snapshot to %s: %s", to, g_strerror(errno));
		return NULL;
	}
	return g_steal_pointer(&to);
}

/* LTTng reports success even if a snapshot's writes failed, so check the free space ourselves. */
static char *write_snapshot(const struct flight *flight, GError **err)
{
	g_autofree char *staging = g_build_filename(flight->folder, ".partial", NULL);
	bool room = disk_free(flight->folder) > session_capacity(flight->session);
	bool written = room && session_snapshot(flight->session, staging, err);
	char *path = NULL;

	if (!room || !disk_free(flight->folder)) {
		g_clear_error(err);
		error_put(err, "the disk is full: a snapshot can take %s, and %s has %s free",
			  size_text(session_capacity(flight->session)).text, flight->folder,
			  size_text(disk_free(flight->folder)).text);
	} else if (written) {
		path = publish(flight, staging, err);
	}
	disk_remove(staging);
	return path;
}

bool flight_poll(struct flight *flight, bool last, GError **err)
{
	struct slow_exits *slow = &flight->waiting;
	g_autofree char *path = NULL;

	if (!trigger_collect(flight->trigger, slow, err))
		return false;
	if (!slow->count || flight->capped ||
	    (!last && g_get_monotonic_time() < flight->next_allowed))
		return true;
	path = write_snapshot(flight, err);
	if (!path)
		return false;
	flight->next_allowed = g_get_monotonic_time() + (gint64)(flight->config.spacing_ns / 1000);
	flight->snapshots++;
	flight->bytes += disk_used(path);
	flight->capped =
		flight->bytes + session_capacity(flight->session) > flight->config.max_bytes;

	say("Snapshot %s: %" PRIu64 " slow exit%s, the worst %s in pid %" PRIu64, path, slow->count,
	    slow->count == 1 ? "" : "s", duration_text(slow->worst_ns).text, slow->worst_pid);
	if (flight->capped)
		say("Stopping: another snapshot could pass --max-disk, %s.",
		    size_text(flight->config.max_bytes).text);
	*slow = (struct slow_exits){ 0 };
	return true;
}
