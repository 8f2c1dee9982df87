// SPDX-License-Identifier: GPL-2.0-only
#include "host/trigger.h"

#include <inttypes.h>
#include <lttng/lttng.h>

#include "host/host.h"
#include "schema.h"

/* Notifications to take in one call, so that a flood of them can't starve the main loop. */
#define COLLECT_LIMIT 4096

enum {
	CAPTURE_DURATION,
	CAPTURE_PID,
	/* Schema 1 lacks these. */
	CAPTURE_FLAGS,
	CAPTURE_RUNNABLE,
};

static const char *const captures[] = {
	[CAPTURE_DURATION] = "duration_ns",
	[CAPTURE_PID] = SCHEMA_FIELD_VM_PID,
	[CAPTURE_FLAGS] = SCHEMA_FIELD_FLAGS,
	[CAPTURE_RUNNABLE] = "runnable_us",
};

struct trigger {
	const char *name;
	struct lttng_trigger *registered;
	struct lttng_notification_channel *channel;
};

/* All that an older module can tell, though such a reason may also cover a WFE or a CSR access. */
static char *no_halt_by_reason(GError **err)
{
	g_autoptr(GArray) halts = host_halt_reasons(err);
	GString *test;

	if (!halts)
		return NULL;
	test = g_string_new(NULL);
	for (guint i = 0; i < halts->len; i++)
		g_string_append_printf(test, "%s" SCHEMA_FIELD_REASON " != %u", i ? " && " : "",
				       g_array_index(halts, guint32, i));
	return g_string_free(test, false);
}

/*
 * A halt lasts for as long as the guest likes, so it is slow only if its vCPU then waited too long
 * for a CPU. The flags mean nothing where the module could not identify the VM.
 */
static void append_halt_test(GString *filter, const char *by_reason, uint64_t threshold_ns)
{
	if (!host_has_device()) {
		g_string_append_printf(filter, " && %s", by_reason);
		return;
	}
	g_string_append_printf(filter, " && (" SCHEMA_FIELD_VM_ID " != %d || (%s))",
			       SCHEMA_VM_UNKNOWN, by_reason);
	g_string_append_printf(filter,
			       " && ((" SCHEMA_FIELD_FLAGS " & %d) == 0 || "
			       "(runnable_us > %" PRIu64 " && runnable_us != %" PRIu32 "))",
			       SCHEMA_FLAG_HALT, threshold_ns / 1000, UINT32_MAX);
}

static char *slow_filter(const struct session *session, uint64_t threshold_ns, GError **err)
{
	g_autofree char *by_reason = no_halt_by_reason(err);
	GString *filter;

	if (!by_reason)
		return NULL;
	filter = g_string_new(NULL);
	g_string_printf(filter, "duration_ns > %" PRIu64, threshold_ns);
	append_halt_test(filter, by_reason, threshold_ns);
	if (session_filter(session))
		g_string_append_printf(filter, " && (%s)", session_filter(session));
	return g_string_free(filter, false);
}

static struct lttng_condition *span_condition(const char *filter)
{
	struct lttng_event_rule *rule = lttng_event_rule_kernel_tracepoint_create();
	size_t nr_captures = host_has_device() ? G_N_ELEMENTS(captures) : CAPTURE_FLAGS;
	struct lttng_condition *condition = NULL;

	if (rule && !lttng_event_rule_kernel_tracepoint_set_name_pattern(rule, SCHEMA_EVENT_SPAN) &&
	    !lttng_event_rule_kernel_tracepoint_set_filter(rule, filter))
		condition = lttng_condition_event_rule_matches_create(rule);
	lttng_event_rule_destroy(rule);
	for (size_t i = 0; condition && i < nr_captures; i++)
		lttng_condition_event_rule_matches_append_capture_descriptor(
			condition, lttng_event_expr_event_payload_field_create(captures[i]));
	return condition;
}

/* In a list of one: LTTng 2.13.9's `lttng list-triggers` aborts on a trigger with a bare action. */
static struct lttng_action *notify_action(void)
{
	struct lttng_action *list = lttng_action_list_create();
	struct lttng_action *notify = lttng_action_notify_create();

	if (lttng_action_list_add_action(list, notify))
		g_clear_pointer(&list, lttng_action_destroy);
	lttng_action_destroy(notify);
	return list;
}

static bool subscribe(struct trigger *trigger, struct lttng_condition *condition, GError **err)
{
	struct lttng_action *action = notify_action();
	struct lttng_trigger *made = lttng_trigger_create(condition, action);
	enum lttng_error_code code =
		made ? lttng_register_trigger_with_name(made, trigger->name) : LTTNG_ERR_NOMEM;

	lttng_action_destroy(action);
	if (code != LTTNG_OK) {
		lttng_trigger_destroy(made);
		return error_set(err, "can't add a trigger: %s", lttng_strerror(-(int)code));
	}
	trigger->registered = made;
	trigger->channel =
		lttng_notification_channel_create(lttng_session_daemon_notification_endpoint);
	if (!trigger->channel || lttng_notification_channel_subscribe(trigger->channel, condition))
		return error_set(err, "can't subscribe to lttng-sessiond's notifications");
	return true;
}

struct trigger *trigger_create(const struct session *session, uint64_t threshold_ns, GError **err)
{
	g_autofree char *filter = slow_filter(session, threshold_ns, err);
	struct lttng_condition *condition;
	struct trigger *trigger;

	if (!filter)
		return NULL;
	trigger = g_new0(struct trigger, 1);
	trigger->name = session_name(session);
	condition = span_condition(filter);
	if (!subscribe(trigger, condition, err))
		g_clear_pointer(&trigger, trigger_destroy);
	lttng_condition_destroy(condition);
	return trigger;
}

void trigger_destroy(struct trigger *trigger)
{
	lttng_notification_channel_destroy(trigger->channel);
	if (trigger->registered)
		lttng_unregister_trigger(trigger->registered);
	lttng_trigger_destroy(trigger->registered);
	g_free(trigger);
}

static uint64_t captured(struct lttng_notification *notification, unsigned int index)
{
	const struct lttng_event_field_value *values, *field;
	uint64_t value = 0;
	int64_t signed_value;

	if (lttng_evaluation_event_rule_matches_get_captured_values(
		    lttng_notification_get_evaluation(notification), &values) ||
	    lttng_event_field_value_array_get_element_at_index(values, index, &field))
		return 0;
	if (!lttng_event_field_value_signed_int_get_value(field, &signed_value))
		return signed_value;
	lttng_event_field_value_unsigned_int_get_value(field, &value);
	return value;
}

static void add_exit(const struct trigger *trigger, struct lttng_notification *notification,
		     struct slow_exits *slow)
{
	uint64_t duration = captured(notification, CAPTURE_DURATION);
	const char *name = NULL;

	/* We also hear from another recorder's trigger, if its condition is the same. */
	lttng_trigger_get_name(lttng_notification_get_trigger(notification), &name);
	if (g_strcmp0(name, trigger->name))
		return;
	if (captured(notification, CAPTURE_FLAGS) & SCHEMA_FLAG_HALT)
		duration = captured(notification, CAPTURE_RUNNABLE) * 1000;
	slow->count++;
	if (duration > slow->worst_ns) {
		slow->worst_ns = duration;
		slow->worst_pid = captured(notification, CAPTURE_PID);
	}
}

bool trigger_collect(struct trigger *trigger, struct slow_exits *slow, GError **err)
{
	for (int i = 0; i < COLLECT_LIMIT; i++) {
		struct lttng_notification *notification = NULL;
		enum lttng_notification_channel_status status;
		bool pending = false;

		status = lttng_notification_channel_has_pending_notification(trigger->channel,
									     &pending);
		if (!status && !pending)
			break;
		if (!status)
			status = lttng_notification_channel_get_next_notification(trigger->channel,
										  &notification);
		if (status < 0)
			return error_set(err, "lttng-sessiond stopped sending notifications");
		/* If LTTng dropped notifications, at least one more exit was slow. */
		if (status == LTTNG_NOTIFICATION_CHANNEL_STATUS_NOTIFICATIONS_DROPPED)
			slow->count++;
		else if (notification)
			add_exit(trigger, notification, slow);
		lttng_notification_destroy(notification);
	}
	return true;
}
