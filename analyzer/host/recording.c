// SPDX-License-Identifier: GPL-2.0-only
#include "host/recording.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/times.h"
#include "host/disk.h"
#include "host/host.h"
#include "host/relay.h"
#include "host/signals.h"
#include "host/status.h"

#define TICK_MS 50
/* For the notification of an exit in the last instant to arrive. */
#define GRACE_MS 250

struct recording {
	const struct recording_config *config;
	enum session_output output;
	const char *folder; /* NULL with a relay */
	struct session *session;
	struct flight flight;
	struct relay_watch relay;
	struct session_loss loss;
	GPid child; /* 0 once it has ended */
	int child_status;
	gint64 began;
	uint64_t elapsed_ns;
};

/* LTTng goes on when its writes fail, and the trace ends in a torn packet. Stop before that. */
static bool check_room(const struct recording *r, GError **err)
{
	uint64_t room = disk_free(r->folder), needed = session_capacity(r->session);

	return room > needed ||
	       error_set(err, "the disk is nearly full: %s has %s free, and the buffers hold %s",
			 r->config->shown, size_text(room).text, size_text(needed).text);
}

static bool start(struct recording *r, GError **err)
{
	const struct recording_config *config = r->config;

	if (r->folder && !check_room(r, err)) {
		g_prefix_error(err, "choose another -o or a smaller --buffer-size; ");
		return false;
	}
	if (r->output == SESSION_SNAPSHOTS &&
	    !flight_init(&r->flight, &config->flight, r->session, r->folder, err))
		return false;
	if (!session_start(r->session, err))
		return false;
	r->began = g_get_monotonic_time();
	if (r->output == SESSION_RELAY) {
		r->relay.port = session_relay_port(r->session);
		relay_gone(&r->relay);
	}
	if (r->output == SESSION_SNAPSHOTS)
		say("Recording to memory; an exit over %s writes a snapshot in %s. Ctrl-C stops.",
		    duration_text(config->flight.threshold_ns).text, config->shown);
	else
		say("Recording to %s. Ctrl-C stops.", config->shown);
	return !config->command ||
	       g_spawn_async(NULL, config->command, NULL,
			     G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD |
				     G_SPAWN_CHILD_INHERITS_STDIN | G_SPAWN_LEAVE_DESCRIPTORS_OPEN,
			     signals_child_setup, NULL, &r->child, err);
}

static bool check_each_second(struct recording *r, GError **err)
{
	g_autoptr(GString) line = g_string_new(NULL);

	if (r->output == SESSION_RELAY && relay_gone(&r->relay))
		return error_set(err, "it went away");
	if (!session_loss(r->session, &r->loss, err))
		return false;
	g_string_printf(line, "%" PRIu64 " s", (uint64_t)(r->elapsed_ns / NS_PER_SECOND));
	if (r->output == SESSION_SNAPSHOTS)
		g_string_append_printf(line, ", %u snapshots", r->flight.snapshots);
	else
		g_string_append_printf(line, ", %" PRIu64 " events lost", r->loss.events);
	if (r->folder)
		g_string_append_printf(line, ", %s written", size_text(disk_used(r->folder)).text);
	status_show(line->str);
	return true;
}

/* Returns when it is time to stop. */
static bool watch(struct recording *r, GError **err)
{
	uint64_t limit = r->config->duration_ns, next_check = NS_PER_SECOND;

	for (;;) {
		bool told_to_stop = signals_wait(TICK_MS);

		r->elapsed_ns = (g_get_monotonic_time() - r->began) * 1000;
		if (told_to_stop || (limit && r->elapsed_ns >= limit))
			return true;
		if (r->child && waitpid(r->child, &r->child_status, WNOHANG)) {
			r->child = 0;
			/* Ctrl-C reaches it too, and may reach it first. */
			if (signals_wait(0))
				r->child_status = 0;
			return true;
		}
		if (r->output == SESSION_FOLDER && !check_room(r, err))
			return false;
		if (r->output == SESSION_SNAPSHOTS && !flight_poll(&r->flight, false, err))
			return false;
		if (r->flight.capped)
			return true;
		if (r->elapsed_ns >= next_check) {
			if (!check_each_second(r, err))
				return false;
			next_check = r->elapsed_ns + NS_PER_SECOND;
		}
	}
}

static bool stop(struct recording *r, GError **err)
{
	if (!session_stop(r->session, err))
		return false;
	if (r->output != SESSION_SNAPSHOTS)
		return session_loss(r->session, &r->loss, err);
	g_usleep(GRACE_MS * G_TIME_SPAN_MILLISECOND);
	return flight_poll(&r->flight, true, err);
}

/* A command that we cut short hasn't failed. */
static bool end_command(struct recording *r, GError **err)
{
	if (r->child) {
		kill(r->child, SIGTERM);
		waitpid(r->child, NULL, 0);
	} else if (WIFSIGNALED(r->child_status)) {
		return error_set(err, "%s was killed: %s", r->config->command[0],
				 g_strsignal(WTERMSIG(r->child_status)));
	} else if (WEXITSTATUS(r->child_status)) {
		return error_set(err, "%s exited with status %d", r->config->command[0],
				 WEXITSTATUS(r->child_status));
	}
	return true;
}

/* Goes through to the end whatever fails, and reports the first cause. */
static int record(struct recording *r, struct recording_outcome *outcome)
{
	GError *err = NULL;
	bool started = start(r, &err);
	bool ok = started && watch(r, &err) && stop(r, &err);
	int status;

	status_clear();
	flight_deinit(&r->flight);
	ok &= session_destroy(r->session, ok ? &err : NULL);
	signals_release();
	if (!ok && started && r->output == SESSION_RELAY)
		g_prefix_error(&err, "streaming to lttng-relayd at %s failed: ", r->config->shown);
	status = ok ? EXIT_SUCCESS : fail_with(g_steal_pointer(&err));
	if (!started) {
		if (r->folder)
			disk_remove(r->folder);
		return status;
	}
	if (!end_command(r, &err))
		status = fail_with(g_steal_pointer(&err));
	outcome->started = true;
	outcome->whole = ok;
	outcome->elapsed_ns = r->elapsed_ns;
	outcome->loss = r->loss;
	outcome->snapshots = r->flight.snapshots;
	outcome->snapshot_bytes = r->flight.bytes;
	outcome->relay_last_seen = r->relay.last_seen * 1000;
	return status;
}

int recording_run(const struct recording_config *config, struct recording_outcome *outcome)
{
	struct recording r = { .config = config, .output = config->session.output };
	GError *err = NULL;

	*outcome = (struct recording_outcome){};
	/* An ignored SIGCHLD is inherited, and would hide every child's status. */
	(void)signal(SIGCHLD, SIG_DFL);
	signals_hold();
	if (r.output != SESSION_RELAY) {
		r.folder = config->session.destination;
		/* A trace shows what guests do, so it isn't for everyone to read. */
		if (mkdir(r.folder, 0750))
			return errno == EEXIST ? fail("%s exists already; choose another with -o",
						      config->shown)
					       : fail("can't create %s: %s", config->shown,
						      g_strerror(errno));
	}
	if (host_prepare(&err))
		r.session = session_create(&config->session, &err);
	if (!r.session) {
		if (r.folder)
			disk_remove(r.folder);
		return host_cannot_start(err);
	}
	g_strlcpy(outcome->session_name, session_name(r.session), sizeof(outcome->session_name));
	return record(&r, outcome);
}
