// SPDX-License-Identifier: GPL-2.0-only
/* Guest events as the lines of `print --guest`. */
#include "cli/commands/print.h"
#include "model/clocks/guests.h"

struct cursor {
	struct guests *guests;
	unsigned int next;
};

static void *lines_open(struct trace *trace, GPtrArray *specs, GError **err)
{
	struct cursor cursor = { .guests = guests_load(trace, specs, err) };

	return cursor.guests ? g_memdup2(&cursor, sizeof(cursor)) : NULL;
}

static bool lines_next(void *state, int64_t *time, int32_t *pid, uint32_t *vcpu, GString *line)
{
	struct cursor *cursor = state;
	const struct guest_event *event;

	if (cursor->next == cursor->guests->events->len)
		return false;
	event = &g_array_index(cursor->guests->events, struct guest_event, cursor->next++);
	*time = event->time;
	*pid = event->pid;
	*vcpu = event->vcpu;
	g_string_printf(line, "vcpu %u %s %s: %s", event->vcpu, event->line.task, event->line.name,
			event->line.details);
	return true;
}

static void lines_close(void *state)
{
	guests_destroy(((struct cursor *)state)->guests);
	g_free(state);
}

const struct print_guests print_guests = { lines_open, lines_next, lines_close };
