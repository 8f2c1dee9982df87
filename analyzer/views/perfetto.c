// SPDX-License-Identifier: GPL-2.0-only
#include "views/perfetto.h"

#include <inttypes.h>

#include "output/json.h"
#include "views/documents/documents.h"

struct writer {
	FILE *out;
	struct model *model;
	GHashTable *names; /* reason -> its name, quoted */
	const char *separator;
};

/* Microseconds to the nanosecond. A double holds that only for times from the trace's start. */
#define US_FORMAT "%s%" PRIu64 ".%03u"
#define US(ns) (ns) < 0 ? "-" : "", (uint64_t)ABS(ns) / 1000, (unsigned int)(ABS(ns) % 1000)

static char *quote(const char *text)
{
	json_object *string = json_object_new_string(text);
	char *quoted = g_strdup(json_object_to_json_string(string));

	json_object_put(string);
	return quoted;
}

/* Leaves the event's object open. */
static void begin_event(struct writer *writer, const char *quoted_name, const char *kind,
			int32_t pid, int32_t tid, int64_t time)
{
	int64_t since = time - writer->model->trace_begin;

	fprintf(writer->out, "%s{\"name\":%s,%s,\"pid\":%d,\"tid\":%d,\"ts\":" US_FORMAT,
		writer->separator, quoted_name, kind, pid, tid, US(since));
	writer->separator = ",\n";
}

/* Takes `args`. */
static void write_event(struct writer *writer, const char *name, const char *kind, int32_t pid,
			int32_t tid, int64_t time, json_object *args)
{
	g_autofree char *quoted = quote(name);

	begin_event(writer, quoted, kind, pid, tid, time);
	fprintf(writer->out, ",\"args\":%s}",
		json_object_to_json_string_ext(args, JSON_C_TO_STRING_PLAIN));
	json_object_put(args);
}

/* vCPUs whose thread the trace can't tell still need a row each. */
static int32_t thread_of(const struct vcpu *vcpu)
{
	return vcpu->tid ? vcpu->tid : INT32_MAX - (int32_t)vcpu->index;
}

static void write_exit(void *data, const struct vm_exit *exit)
{
	struct writer *writer = data;
	void *key = GUINT_TO_POINTER(exit->reason);
	char *name = g_hash_table_lookup(writer->names, key);
	g_autofree char *nested_name = NULL;

	if (!name) {
		name = quote(model_reason_name(writer->model, exit->reason));
		g_hash_table_insert(writer->names, key, name);
	}
	if (exit->nested) {
		g_autofree char *label = g_strconcat(model_reason_name(writer->model, exit->reason),
						     " (nested)", NULL);

		nested_name = quote(label);
	}
	begin_event(writer, nested_name ? nested_name : name,
		    exit->timed ? "\"cat\":\"exit\",\"ph\":\"X\""
				: "\"cat\":\"untimed\",\"ph\":\"i\",\"s\":\"t\"",
		    exit->vcpu->pid, exit->tid ? exit->tid : thread_of(exit->vcpu), exit->time);
	if (exit->timed)
		fprintf(writer->out, ",\"dur\":" US_FORMAT, US((int64_t)exit->duration));
	if (exit->guest_rip)
		fprintf(writer->out, ",\"args\":{\"guest_rip\":\"0x%" PRIx64 "\"}",
			exit->guest_rip);
	fputc('}', writer->out);
	if (ferror(writer->out))
		writer->model->stop = true;
}

static void write_name(struct writer *writer, const char *what, const struct vcpu *vcpu,
		       const char *name)
{
	json_object *args = json_object_new_object();

	put_text(args, "name", name);
	write_event(writer, what, "\"ph\":\"M\"", vcpu->pid, thread_of(vcpu),
		    writer->model->trace_begin, args);
}

static void write_names(struct writer *writer)
{
	g_autoptr(GHashTable) named = g_hash_table_new(g_int_hash, g_int_equal);

	for (unsigned int i = 0; i < writer->model->vcpus->len; i++) {
		struct vcpu *vcpu = writer->model->vcpus->pdata[i];
		const char *vm = model_vm_name(writer->model, vcpu->pid);
		char name[32] = "vCPU";

		if (vcpu->part_of || !model_selects(writer->model, vcpu))
			continue;
		if (g_hash_table_add(named, &vcpu->pid))
			write_name(writer, "process_name", vcpu, vm ? vm : "VM");
		if (vcpu->id != SCHEMA_VCPU_UNKNOWN)
			g_snprintf(name, sizeof(name), "vCPU %u", vcpu->id);
		write_name(writer, "thread_name", vcpu, name);
	}
}

static void write_ranges(struct writer *writer, const GArray *ranges, const char *name,
			 const char *category)
{
	g_autofree char *kind =
		g_strdup_printf("\"cat\":\"%s\",\"ph\":\"i\",\"s\":\"g\"", category);
	const struct model *model = writer->model;

	for (unsigned int i = 0; i < ranges->len; i++) {
		const struct loss_range *lost = &g_array_index(ranges, struct loss_range, i);
		int64_t begin = MAX(lost->begin, model->begin), end = MIN(lost->end, model->end);
		json_object *args;

		if (begin > end)
			continue;
		args = json_object_new_object();
		put_int(args, "duration_ns", end - begin);
		write_event(writer, name, kind, 0, 0, begin, args);
	}
}

static void write_guests(struct writer *writer, const struct guests *guests)
{
	for (unsigned int i = 0; guests && i < guests->events->len; i++) {
		const struct guest_event *event =
			&g_array_index(guests->events, struct guest_event, i);
		struct vcpu vcpu = { .pid = event->pid, .tid = event->tid, .id = event->vcpu };
		json_object *args;

		if (!model_selects(writer->model, &vcpu) || event->time < writer->model->begin ||
		    event->time > writer->model->end)
			continue;
		args = json_object_new_object();
		put_text(args, "task", event->line.task);
		put_text(args, "details", event->line.details);
		write_event(writer, event->line.name, "\"cat\":\"guest\",\"ph\":\"i\",\"s\":\"t\"",
			    event->pid, event->tid, event->time, args);
	}
}

static void write_end(struct writer *writer)
{
	const struct model *model = writer->model;
	struct loss_summary lost = loss_of_model(model);
	json_object *other = json_object_new_object();

	put_text(other, "host", model->hostname);
	put_text(other, "start", time_text(model->trace_begin).text);
	put_int(other, "start_ns", model->trace_begin);
	json_object_object_add(other, "lost", json_from_struct(&lost, loss_members));
	json_object_object_add(other, "complete", json_object_new_boolean(lost.complete));
	put_uint(other, "recorded_ns", model_recorded_ns(model, NULL));
	loss_summary_clear(&lost);
	fprintf(writer->out, "\n],\n\"displayTimeUnit\":\"ns\",\n\"otherData\":%s}\n",
		json_object_to_json_string_ext(other, JSON_C_TO_STRING_PLAIN));
	json_object_put(other);
}

bool trace_event_write(FILE *out, struct trace *trace, const struct filter *filter,
		       const struct guests *guests, GError **err)
{
	g_autoptr(GHashTable) names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	struct writer writer = { out, model_create(filter), names, "\n" };
	bool ok = model_read_names(writer.model, trace, err);

	model_observe(writer.model, &(struct observer){ .data = &writer, .exit = write_exit });
	if (ok)
		fputs("{\"traceEvents\":[", out);
	ok = ok && model_read(writer.model, trace, err) && model_require_exits(writer.model, err);
	if (ok) {
		model_finish(writer.model);
		write_guests(&writer, guests);
		write_ranges(&writer, writer.model->loss.ranges, "events lost", "loss");
		write_ranges(&writer, writer.model->loss.pauses, "tracing paused", "pause");
		write_names(&writer);
		write_end(&writer);
	}
	model_destroy(writer.model);
	return ok;
}
