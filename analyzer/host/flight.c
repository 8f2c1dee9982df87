// SPDX-License-Identifier: GPL-2.0-only
/*
 * The trigger notifies, and we take the snapshot: LTTng's own snapshot action limits its rate by
 * count and not by time, has no cap, and doesn't notice a full disk.
 */
#include "host/flight.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/times.h"
#include "host/disk.h"
#include "host/status.h"

#define DEFAULT_MAX_BYTES (UINT64_C(1) << 30)
#define DEFAULT_MIN_SNAPSHOTS 4
#define STAGING ".partial"

static uint64_t largest_snapshot(const struct flight *flight)
{
	return buffers_capacity(&session_config(flight->session)->buffers);
}

bool flight_check(const struct flight_config *config, const struct buffers *buffers, GError **err)
{
	uint64_t largest = buffers_capacity(buffers);

	return !config->max_bytes || config->max_bytes >= largest ||
	       error_set(err, "one snapshot can take %s: raise --max-disk or lower --buffer-size",
			 size_text(largest).text);
}

bool flight_init(struct flight *flight, const struct flight_config *config, struct session *session,
		 struct marks *marks, const struct folder *folder, GError **err)
{
	*flight = (struct flight){
		.config = *config, .session = session, .marks = marks, .folder = folder
	};
	if (!config->max_bytes)
		flight->config.max_bytes =
			MAX(DEFAULT_MAX_BYTES, DEFAULT_MIN_SNAPSHOTS * largest_snapshot(flight));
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
	g_autofree char *part = NULL, *from = NULL, *to = NULL;

	if (!name) {
		error_put(err, "LTTng wrote no snapshot in %s", staging);
		return NULL;
	}
	part = g_build_filename(STAGING, name, NULL);
	folder_give_part(flight->folder, part);
	from = g_build_filename(staging, name, NULL);
	to = g_build_filename(flight->folder->path, name, NULL);
	if (rename(from, to)) {
		error_put(err, "can't move a snapshot to %s: %s", to, g_strerror(errno));
		return NULL;
	}
	return g_steal_pointer(&to);
}

/* The staging folder is private, as LTTng lets the group write to those that it makes. */
static bool stage(const struct flight *flight, const char *staging, GError **err)
{
	if (mkdirat(flight->folder->fd, STAGING, 0700))
		return error_set(err, "can't create %s: %s", staging, g_strerror(errno));
	marks_repeat(flight->marks);
	return session_snapshot(flight->session, staging, err);
}

/* LTTng reports success even if a snapshot's writes failed, so check the free space ourselves. */
static char *write_snapshot(const struct flight *flight, GError **err)
{
	const char *folder = flight->folder->path;
	g_autofree char *staging = g_build_filename(folder, STAGING, NULL);
	bool room = disk_free(folder) > largest_snapshot(flight);
	bool written = room && stage(flight, staging, err);
	char *path = NULL;

	if (!room || !disk_free(folder)) {
		g_clear_error(err);
		error_put(err, "the disk is full: a snapshot can take %s, and %s has %s free",
			  size_text(largest_snapshot(flight)).text, folder,
			  size_text(disk_free(folder)).text);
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
	flight->capped = flight->bytes + largest_snapshot(flight) > flight->config.max_bytes;

	say("Snapshot %s: %" PRIu64 " slow exit%s, the worst %s in pid %" PRIu64, path, slow->count,
	    slow->count == 1 ? "" : "s", duration_text(slow->worst_ns).text, slow->worst_pid);
	if (flight->capped)
		say("Stopping: another snapshot could pass --max-disk, %s.",
		    size_text(flight->config.max_bytes).text);
	*slow = (struct slow_exits){ 0 };
	return true;
}
