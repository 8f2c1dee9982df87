// SPDX-License-Identifier: GPL-2.0-only
#include "trace/babeltrace/read.h"

#include <sys/resource.h>

#include "base/text.h"
#include "base/times.h"
#include "trace/babeltrace/event.h"

struct reader {
	struct trace *trace;
	struct feed *feed;
	void (*heartbeat)(void);
	GHashTable *classes; /* bt_event_class -> struct event_class */
	GHashTable *streams; /* bt_stream -> struct feed_stream */
	struct bt_converter converter;
	bool begun, stopped;
};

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
	/* Not the UUID, because the library has a different call for it in each protocol version.
	 */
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
	feed_class(r->feed, class);
	g_ptr_array_add(r->trace->reader_data, class);
	g_hash_table_insert(r->classes, (void *)from, class);
	return class;
}

static void begin_stream(struct reader *r, const bt_stream *stream)
{
	const bt_stream_class *channel = bt_stream_borrow_class_const(stream);
	struct channel_use use = {};

	learn_identity(r->trace, bt_stream_borrow_trace_const(stream));
	for (uint64_t i = 0; i < bt_stream_class_get_event_class_count(channel); i++) {
		const bt_event_class *class =
			bt_stream_class_borrow_event_class_by_index_const(channel, i);

		channel_use_add(&use, bind_class(r, class));
	}
	g_hash_table_insert(r->streams, (void *)stream, feed_add_stream(r->feed, NULL, use));
}

static struct feed_stream *stream_of(const struct reader *r, const bt_stream *stream)
{
	return g_hash_table_lookup(r->streams, stream);
}

/* Also extends the trace to that time. */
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
	feed_time(r->feed, event.time);
	if (!event.class->binding)
		return;
	bt_event_convert(&r->converter, from, &event);
	r->stopped = !feed_event(r->feed, &event);
}

/* The library keeps a packet's counters to itself, and sends these messages when they rise. */
static void take_discarded_events(struct reader *r, const bt_message *m)
{
	const bt_stream *stream = bt_message_discarded_events_borrow_stream_const(m);
	int64_t begin = r->trace->end, end = begin;
	uint64_t count;

	if (!bt_message_discarded_events_get_count(m, &count))
		count = 0;
	if (bt_stream_class_discarded_events_have_default_clock_snapshots(
		    bt_stream_borrow_class_const(stream))) {
		begin = time_of(
			r,
			bt_message_discarded_events_borrow_beginning_default_clock_snapshot_const(
				m));
		end = time_of(
			r, bt_message_discarded_events_borrow_end_default_clock_snapshot_const(m));
	}
	feed_discarded_events(stream_of(r, stream), begin, end, count);
}

static void take_discarded_packets(struct reader *r, const bt_message *m)
{
	const bt_stream *stream = bt_message_discarded_packets_borrow_stream_const(m);
	int64_t begin = r->trace->end, end = begin;
	uint64_t count;

	if (!bt_message_discarded_packets_get_count(m, &count))
		count = 0;
	if (bt_stream_class_discarded_packets_have_default_clock_snapshots(
		    bt_stream_borrow_class_const(stream))) {
		begin = time_of(
			r,
			bt_message_discarded_packets_borrow_beginning_default_clock_snapshot_const(
				m));
		end = time_of(
			r, bt_message_discarded_packets_borrow_end_default_clock_snapshot_const(m));
	}
	feed_discarded_packets(stream_of(r, stream), begin, end, count);
}

static void begin_packet(struct reader *r, const bt_message *m)
{
	const bt_stream *stream =
		bt_packet_borrow_stream_const(bt_message_packet_beginning_borrow_packet_const(m));
	int64_t time;

	if (!bt_stream_class_packets_have_beginning_default_clock_snapshot(
		    bt_stream_borrow_class_const(stream)))
		return;
	time = time_of(r, bt_message_packet_beginning_borrow_default_clock_snapshot_const(m));
	feed_packet(stream_of(r, stream), &(struct packet_bounds){ .begin = time, .end = time });
}

static void end_packet(struct reader *r, const bt_message *m)
{
	const bt_stream *stream =
		bt_packet_borrow_stream_const(bt_message_packet_end_borrow_packet_const(m));
	int64_t time;

	if (!bt_stream_class_packets_have_end_default_clock_snapshot(
		    bt_stream_borrow_class_const(stream)))
		return;
	time = time_of(r, bt_message_packet_end_borrow_default_clock_snapshot_const(m));
	feed_packet_end(stream_of(r, stream), time);
}

static void take_message(struct reader *r, const bt_message *m)
{
	switch (bt_message_get_type(m)) {
	case BT_MESSAGE_TYPE_STREAM_BEGINNING:
		begin_stream(r, bt_message_stream_beginning_borrow_stream_const(m));
		break;
	case BT_MESSAGE_TYPE_STREAM_END:
		feed_stream_end(stream_of(r, bt_message_stream_end_borrow_stream_const(m)));
		break;
	case BT_MESSAGE_TYPE_PACKET_BEGINNING:
		begin_packet(r, m);
		break;
	case BT_MESSAGE_TYPE_PACKET_END:
		end_packet(r, m);
		break;
	case BT_MESSAGE_TYPE_EVENT:
		take_event(r, m);
		break;
	case BT_MESSAGE_TYPE_DISCARDED_EVENTS:
		take_discarded_events(r, m);
		break;
	case BT_MESSAGE_TYPE_DISCARDED_PACKETS:
		take_discarded_packets(r, m);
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
	if (r->heartbeat)
		r->heartbeat();
	return r->stopped ? BT_GRAPH_SIMPLE_SINK_COMPONENT_CONSUME_FUNC_STATUS_END
			  : BT_GRAPH_SIMPLE_SINK_COMPONENT_CONSUME_FUNC_STATUS_OK;
}

static const bt_plugin *find_plugin(const char *name)
{
	const bt_plugin *plugin = NULL;

	/* We often run as root, so load no plugin that the environment or a home folder names. */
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

bool babeltrace_read(struct trace *trace, struct feed *feed, void (*heartbeat)(void), GError **err)
{
	static GMutex lock; /* the library is not thread-safe */
	g_autoptr(GHashTable) classes = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) streams = g_hash_table_new(NULL, NULL);
	struct reader r = {
		.trace = trace,
		.feed = feed,
		.heartbeat = heartbeat,
		.classes = classes,
		.streams = streams,
	};
	bool ok;

	raise_file_limit();
	bt_converter_init(&r.converter);
	g_mutex_lock(&lock);
	ok = read_locked(&r, err);
	g_mutex_unlock(&lock);
	bt_converter_deinit(&r.converter);
	return ok;
}
