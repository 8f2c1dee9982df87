// SPDX-License-Identifier: GPL-2.0-only
/* Reads a trace through a libbabeltrace2 graph: source.ctf.fs, a muxer, and our sink. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "base/times.h"
#include "trace/babeltrace/event.h"
#include "trace/readers.h"

#define TRIAL_STALL_SECONDS 60
#define TRIAL_MEMORY ((rlim_t)2 << 30)

struct reader {
	struct trace *trace;
	const struct trace_sink *sink;
	GHashTable *classes; /* bt_event_class -> struct event_class */
	GHashTable *channels; /* bt_stream_class -> whether its loss is harmless */
	struct bt_converter converter;
	bool begun, stopped;
};

static bool in_trial;

static void learn_identity(struct trace *trace, const bt_trace *from)
{
	const bt_value *name =
		bt_trace_borrow_environment_entry_value_by_name_const(from, "hostname");
	const bt_value *born = bt_trace_borrow_environment_entry_value_by_name_const(
		from, "trace_creation_datetime");
	const bt_value *session =
		bt_trace_borrow_environment_entry_value_by_name_const(from, "trace_name");

	if (name && bt_value_is_string(name)) {
		g_free(trace->hostname);
		trace->hostname = text_safe(bt_value_string_get(name));
	}
	/* The library has a different call for a trace's UUID in each protocol version. */
	if (!trace->identity && born && session && bt_value_is_string(born) &&
	    bt_value_is_string(session)) {
		g_autofree char *both = g_strconcat(bt_value_string_get(session), "@",
						    bt_value_string_get(born), NULL);

		trace->identity = text_safe(both);
	}
}

static struct event_class *bind_class(struct reader *r, const bt_event_class *from)
{
	struct event_class *class = g_hash_table_lookup(r->classes, from);

	if (class)
		return class;
	class = bt_class_convert(from);
	class->binding = r->sink->bind(r->sink->data, class);
	g_ptr_array_add(r->trace->classes, class);
	g_hash_table_insert(r->classes, (void *)from, class);
	return class;
}

static void begin_stream(struct reader *r, const bt_stream *stream)
{
	const bt_stream_class *channel = bt_stream_borrow_class_const(stream);
	bool harmless = true;

	if (g_hash_table_contains(r->channels, channel))
		return;
	learn_identity(r->trace, bt_stream_borrow_trace_const(stream));
	for (uint64_t i = 0; i < bt_stream_class_get_event_class_count(channel); i++) {
		const struct event_class *class = bind_class(
			r, bt_stream_class_borrow_event_class_by_index_const(channel, i));

		if (class->binding && !strstr(class->name, "_statedump_"))
			harmless = false;
	}
	g_hash_table_insert(r->channels, (void *)channel, harmless ? r : NULL);
}

static int64_t time_of(struct reader *r, const bt_clock_snapshot *snapshot)
{
	int64_t ns = 0;

	if (bt_clock_snapshot_get_ns_from_origin(snapshot, &ns))
		bt_current_thread_clear_error();
	ns = CLAMP(ns, 0, TIME_MAX - 1);

	r->trace->end = MAX(r->trace->end, ns);
	return ns;
}

static void take_event(struct reader *r, const bt_message *message)
{
	const bt_event *from = bt_message_event_borrow_event_const(message);
	struct event event = { .class = bind_class(r, bt_event_borrow_class_const(from)) };

	if (!bt_message_event_borrow_stream_class_default_clock_class_const(message))
		return;
	event.time = time_of(r, bt_message_event_borrow_default_clock_snapshot_const(message));
	if (!r->begun)
		r->trace->begin = event.time;
	r->begun = true;
	if (!event.class->binding)
		return;
	bt_event_convert(&r->converter, from, &event);
	r->stopped = !r->sink->event(r->sink->data, &event);
}

static void take_loss(struct reader *r, const bt_message *m, bool packets)
{
	const bt_stream_class *channel = bt_stream_borrow_class_const(
		packets ? bt_message_discarded_packets_borrow_stream_const(m)
			: bt_message_discarded_events_borrow_stream_const(m));
	struct loss_range range = {
		.kind = packets ? LOSS_PACKETS : LOSS_EVENTS,
		.begin = r->trace->end,
		.end = r->trace->end,
		.harmless = g_hash_table_lookup(r->channels, channel),
	};

	if (!(packets ? bt_message_discarded_packets_get_count
		      : bt_message_discarded_events_get_count)(m, &range.count))
		range.count = 0;
	if (packets && bt_stream_class_discarded_packets_have_default_clock_snapshots(channel)) {
		range.begin = time_of(
			r,
			bt_message_discarded_packets_borrow_beginning_default_clock_snapshot_const(
				m));
		range.end = time_of(
			r, bt_message_discarded_packets_borrow_end_default_clock_snapshot_const(m));
	} else if (!packets &&
		   bt_stream_class_discarded_events_have_default_clock_snapshots(channel)) {
		range.begin = time_of(
			r,
			bt_message_discarded_events_borrow_beginning_default_clock_snapshot_const(
				m));
		range.end = time_of(
			r, bt_message_discarded_events_borrow_end_default_clock_snapshot_const(m));
	}
	if (r->sink->loss)
		r->sink->loss(r->sink->data, &range);
}

static const bt_stream_class *channel_of(const bt_packet *packet)
{
	return bt_stream_borrow_class_const(bt_packet_borrow_stream_const(packet));
}

static void take_message(struct reader *r, const bt_message *m)
{
	switch (bt_message_get_type(m)) {
	case BT_MESSAGE_TYPE_STREAM_BEGINNING:
		begin_stream(r, bt_message_stream_beginning_borrow_stream_const(m));
		break;
	case BT_MESSAGE_TYPE_PACKET_BEGINNING:
		if (bt_stream_class_packets_have_beginning_default_clock_snapshot(
			    channel_of(bt_message_packet_beginning_borrow_packet_const(m))))
			time_of(r,
				bt_message_packet_beginning_borrow_default_clock_snapshot_const(m));
		break;
	case BT_MESSAGE_TYPE_PACKET_END:
		if (bt_stream_class_packets_have_end_default_clock_snapshot(
			    channel_of(bt_message_packet_end_borrow_packet_const(m))))
			time_of(r, bt_message_packet_end_borrow_default_clock_snapshot_const(m));
		break;
	case BT_MESSAGE_TYPE_EVENT:
		take_event(r, m);
		break;
	case BT_MESSAGE_TYPE_DISCARDED_EVENTS:
	case BT_MESSAGE_TYPE_DISCARDED_PACKETS:
		take_loss(r, m, bt_message_get_type(m) == BT_MESSAGE_TYPE_DISCARDED_PACKETS);
		break;
	default:
		break;
	}
}

static bt_graph_simple_sink_component_consume_func_status consume(bt_message_iterator *iterator,
								  void *data)
{
	bt_message_array_const messages;
	struct reader *r = data;
	uint64_t count;

	switch (bt_message_iterator_next(iterator, &messages, &count)) {
	case BT_MESSAGE_ITERATOR_NEXT_STATUS_OK:
		break;
	case BT_MESSAGE_ITERATOR_NEXT_STATUS_END:
		return BT_GRAPH_SIMPLE_SINK_COMPONENT_CONSUME_FUNC_STATUS_END;
	default:
		return BT_GRAPH_SIMPLE_SINK_COMPONENT_CONSUME_FUNC_STATUS_ERROR;
	}
	for (uint64_t i = 0; i < count; i++) {
		if (!r->stopped)
			take_message(r, messages[i]);
		bt_message_put_ref(messages[i]);
	}
	if (in_trial)
		alarm(TRIAL_STALL_SECONDS);
	return r->stopped ? BT_GRAPH_SIMPLE_SINK_COMPONENT_CONSUME_FUNC_STATUS_END
			  : BT_GRAPH_SIMPLE_SINK_COMPONENT_CONSUME_FUNC_STATUS_OK;
}

static const bt_plugin *find_plugin(const char *name)
{
	const bt_plugin *plugin = NULL;

	/* Only the system's: the environment and the home folder don't choose code for us to run.
	 */
	bt_plugin_find(name, BT_FALSE, BT_FALSE, BT_TRUE, BT_TRUE, BT_FALSE, &plugin);
	return plugin;
}

static bool run_graph(struct reader *r, bt_graph *graph, const bt_plugin *ctf,
		      const bt_plugin *utils, const bt_value *params)
{
	const bt_component_source *source;
	const bt_component_filter *muxer;
	const bt_component_sink *sink;

	if (bt_graph_add_source_component(
		    graph, bt_plugin_borrow_source_component_class_by_name_const(ctf, "fs"),
		    "source", params, BT_LOGGING_LEVEL_NONE, &source) ||
	    bt_graph_add_filter_component(
		    graph, bt_plugin_borrow_filter_component_class_by_name_const(utils, "muxer"),
		    "muxer", NULL, BT_LOGGING_LEVEL_NONE, &muxer) ||
	    bt_graph_add_simple_sink_component(graph, "sink", NULL, consume, NULL, r, &sink))
		return false;
	for (uint64_t i = 0; i < bt_component_source_get_output_port_count(source); i++)
		if (bt_graph_connect_ports(
			    graph, bt_component_source_borrow_output_port_by_index_const(source, i),
			    bt_component_filter_borrow_input_port_by_index_const(muxer, i), NULL))
			return false;
	return !bt_graph_connect_ports(
		       graph, bt_component_filter_borrow_output_port_by_index_const(muxer, 0),
		       bt_component_sink_borrow_input_port_by_index_const(sink, 0), NULL) &&
	       !bt_graph_run(graph);
}

static void take_error(GError **err)
{
	const bt_error *error = bt_current_thread_take_error();
	bool explained = error && bt_error_get_cause_count(error);

	error_put(err, "libbabeltrace2 says: %s",
		  explained ? bt_error_cause_get_message(bt_error_borrow_cause_by_index(error, 0))
			    : "failed");
	if (error)
		bt_error_release(error);
}

/* The library keeps every stream's file open. */
static void raise_file_limit(void)
{
	struct rlimit limit;

	if (!getrlimit(RLIMIT_NOFILE, &limit)) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

bool babeltrace_reads_ctf2(void)
{
	return bt_get_maximal_mip_version() >= 1;
}

static bool read_locked(struct reader *r, GError **err)
{
	const bt_plugin *ctf = find_plugin("ctf"), *utils = find_plugin("utils");
	bt_graph *graph = bt_graph_create(babeltrace_reads_ctf2() ? 1 : 0);
	bt_value *params = bt_value_map_create(), *inputs = NULL;
	bool ok = false;

	bt_value_map_insert_empty_array_entry(params, "inputs", &inputs);
	for (unsigned int i = 0; i < r->trace->folders->len; i++)
		bt_value_array_append_string_element(inputs, r->trace->folders->pdata[i]);
	if (ctf && utils)
		ok = run_graph(r, graph, ctf, utils, params);
	else
		error_put(err, "libbabeltrace2's ctf and utils plugins are not installed");
	if (!ok)
		take_error(err);
	bt_value_put_ref(params);
	bt_graph_put_ref(graph);
	bt_plugin_put_ref(utils);
	bt_plugin_put_ref(ctf);
	return ok;
}

bool babeltrace_read(struct trace *trace, const struct trace_sink *sink, GError **err)
{
	static GMutex lock; /* the library is not thread-safe */
	g_autoptr(GHashTable) classes = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) channels = g_hash_table_new(NULL, NULL);
	struct reader r = {
		.trace = trace, .sink = sink, .classes = classes, .channels = channels
	};
	bool ok;

	if (!trace->classes)
		trace->classes = g_ptr_array_new_with_free_func(bt_class_free);
	raise_file_limit();
	bt_converter_init(&r.converter);
	g_mutex_lock(&lock);
	ok = read_locked(&r, err);
	g_mutex_unlock(&lock);
	bt_converter_deinit(&r.converter);
	return ok;
}

static void *bind_nothing(void *data, const struct event_class *class)
{
	return NULL;
}

/* Writes "HOSTNAME\nIDENTITY" or an error, and exits. */
static G_GNUC_NORETURN void run_trial(struct trace *trace, int answer)
{
	const struct trace_sink sink = { .bind = bind_nothing };
	int null = open("/dev/null", O_WRONLY | O_CLOEXEC);
	GError *err = NULL;

	dup2(null, STDOUT_FILENO);
	dup2(null, STDERR_FILENO);
	setrlimit(RLIMIT_CORE, &(struct rlimit){});
	setrlimit(RLIMIT_DATA, &(struct rlimit){ TRIAL_MEMORY, TRIAL_MEMORY });
	in_trial = true;
	alarm(TRIAL_STALL_SECONDS);
	if (babeltrace_read(trace, &sink, &err)) {
		dprintf(answer, "%.255s\n%.512s", trace->hostname,
			trace->identity ? trace->identity : "");
		_exit(EXIT_SUCCESS);
	}
	dprintf(answer, "%.512s", err->message);
	_exit(EXIT_FAILURE);
}

bool babeltrace_try(struct trace *trace, GError **err)
{
	char answer[1024] = "", *identity;
	int fds[2], status = -1;
	pid_t child;

	if (pipe2(fds, O_CLOEXEC))
		return error_set(err, "can't make a pipe: %s", g_strerror(errno));
	child = fork();
	if (!child)
		run_trial(trace, fds[1]);
	close(fds[1]);
	if (child > 0)
		TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
	if (read(fds[0], answer, sizeof(answer) - 1) < 0)
		status = -1;
	close(fds[0]);
	identity = strchr(answer, '\n');
	if (status || !identity)
		return error_set(err, "%s",
				 answer[0] ? answer : "libbabeltrace2 crashes or hangs on it");
	*identity++ = '\0';
	g_free(trace->hostname);
	trace->hostname = text_safe(answer);
	trace->identity = *identity ? g_strdup(identity) : NULL;
	return true;
}
