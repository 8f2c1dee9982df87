// SPDX-License-Identifier: GPL-2.0-only
/* listen TRIGGER COUNT: prints what a trigger captures, a line for each of COUNT notifications. */
#include <err.h>
#include <inttypes.h>
#include <lttng/lttng.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct lttng_condition *find_condition(const char *wanted)
{
	struct lttng_triggers *triggers;
	unsigned int count;

	if (lttng_list_triggers(&triggers) != LTTNG_OK ||
	    lttng_triggers_get_count(triggers, &count))
		errx(EXIT_FAILURE, "can't list the triggers");
	for (unsigned int i = 0; i < count; i++) {
		const struct lttng_trigger *trigger = lttng_triggers_get_at_index(triggers, i);
		const char *name;

		if (!lttng_trigger_get_name(trigger, &name) && !strcmp(name, wanted))
			return lttng_trigger_get_const_condition(trigger);
	}
	errx(EXIT_FAILURE, "no trigger named %s", wanted);
}

static void print_captures(struct lttng_notification *notification)
{
	const struct lttng_event_field_value *values, *value;
	unsigned int count;

	if (lttng_evaluation_event_rule_matches_get_captured_values(
		    lttng_notification_get_evaluation(notification), &values) ||
	    lttng_event_field_value_array_get_length(values, &count))
		errx(EXIT_FAILURE, "nothing was captured");
	for (unsigned int i = 0; i < count; i++) {
		uint64_t unsigned_value;
		int64_t signed_value;

		if (lttng_event_field_value_array_get_element_at_index(values, i, &value))
			errx(EXIT_FAILURE, "capture %u is unavailable", i);
		if (!lttng_event_field_value_unsigned_int_get_value(value, &unsigned_value))
			printf("%" PRIu64 " ", unsigned_value);
		else if (!lttng_event_field_value_signed_int_get_value(value, &signed_value))
			printf("%" PRId64 " ", signed_value);
		else
			errx(EXIT_FAILURE, "capture %u is no integer", i);
	}
	putchar('\n');
}

int main(int argc, char **argv)
{
	struct lttng_notification_channel *channel;

	if (argc != 3)
		errx(EXIT_FAILURE, "usage: listen TRIGGER COUNT");
	channel = lttng_notification_channel_create(lttng_session_daemon_notification_endpoint);
	if (!channel || lttng_notification_channel_subscribe(channel, find_condition(argv[1])))
		errx(EXIT_FAILURE, "can't subscribe");
	fputs("listening\n", stderr);
	for (long left = strtol(argv[2], NULL, 10); left > 0; left--) {
		struct lttng_notification *notification;

		if (lttng_notification_channel_get_next_notification(channel, &notification))
			errx(EXIT_FAILURE, "a notification was lost");
		print_captures(notification);
		lttng_notification_destroy(notification);
	}
	return EXIT_SUCCESS;
}
