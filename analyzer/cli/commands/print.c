// SPDX-License-Identifier: GPL-2.0-only
#include "cli/commands/print.h"

#include "cli/shared_options.h"
#include "kvm/decode.h"
#include "model/clocks/guests.h"

static struct filter filter = FILTER_ALL;
static GPtrArray *guest_specs;

struct printer {
	struct model *model;
	GString *line;
	/* The guests' next line. */
	void *guests;
	bool has_guest_line;
	int64_t guest_time;
	int32_t guest_pid;
	uint32_t guest_vcpu;
	GString *guest_line;
};

static void next_guest_line(struct printer *p)
{
	p->has_guest_line = print_guests.next(p->guests, &p->guest_time, &p->guest_pid,
					      &p->guest_vcpu, g_string_truncate(p->guest_line, 0));
}

static void print_guests_until(struct printer *p, int64_t time)
{
	int64_t start = p->model->trace_begin;

	for (; p->has_guest_line && p->guest_time <= time; next_guest_line(p))
		if ((filter.pid < 0 || filter.pid == p->guest_pid) &&
		    (filter.vcpu < 0 || filter.vcpu == p->guest_vcpu) &&
		    p->guest_time >= time_resolve(filter.begin, start, INT64_MIN) &&
		    p->guest_time <= time_resolve(filter.end, start, TIME_MAX))
			printf("%s guest %d %s\n", time_text(p->guest_time).text, p->guest_pid,
			       p->guest_line->str);
}

static void print_event(void *data, const struct event *event, struct vcpu *vcpu,
			const struct vm_exit *inside)
{
	struct printer *p = data;

	print_guests_until(p, event->time);
	g_string_printf(p->line, "%s cpu %d %s: ", time_text(event->time).text, event->cpu,
			event->class->name);
	decode_fields(p->model->names, event, true, p->line);
	if (puts(g_strchomp(p->line->str)) == EOF)
		p->model->stop = true;
}

static bool print_trace(struct printer *p, struct trace *trace, GError **err)
{
	json_object *lost;

	if (!model_read_names(p->model, trace, err))
		return false;
	if (guest_specs) {
		p->guests = print_guests.open(trace, guest_specs, err);
		if (!p->guests)
			return false;
		next_guest_line(p);
	}
	p->model->progress = NULL;
	model_observe(p->model, &(struct observer){ .data = p, .event = print_event });
	if (!model_read(p->model, trace, err))
		return false;
	print_guests_until(p, INT64_MAX);
	model_finish(p->model);
	lost = document_loss(&p->model->loss);
	output_loss(stdout, lost);
	json_object_put(lost);
	return true;
}

static int run(int argc, char **argv)
{
	g_autoptr(trace_t) trace = NULL;
	g_autoptr(model_t) model = model_create(&filter);
	g_autoptr(GString) line = g_string_new(NULL);
	g_autoptr(GString) guest_line = g_string_new(NULL);
	struct printer printer = { .model = model, .line = line, .guest_line = guest_line };
	GError *err = NULL;
	const char *path;
	int32_t pid;

	if (!filter_is_ordered(&filter))
		return usage_error(FILTER_DISORDER);
	for (unsigned int i = 0; guest_specs && i < guest_specs->len; i++)
		if (!guest_spec_parse(guest_specs->pdata[i], &pid, &path, &err))
			return usage_error("--guest: %s", err->message);
	trace = trace_open(argv[0], &err);
	if (trace)
		print_trace(&printer, trace, &err);
	if (printer.guests)
		print_guests.close(printer.guests);
	return err ? fail_with(err) : EXIT_SUCCESS;
}

static const struct command print = {
	.name = "print",
	.arguments = "TRACE",
	.summary = "print every event, with names, flags and packed fields decoded",
	.description =
		"Prints every event in order of time. After a number comes what the trace's own "
		"tables make of it, in brackets. The last lines say what was lost.",
	.options =
		(const struct command_option[]){
			FILTER_OPTIONS(filter),
			{ .name = "guest",
			  .type = OPTION_LIST,
			  .value = &guest_specs,
			  .argument = "PID:FILE",
			  .help = "merge in this VM's own ftrace text, taken with the x86-tsc "
				  "clock; may be repeated" },
			{},
		},
	.examples =
		(const struct command_example[]){
			{ "lttng-kvm print trace --vcpu 0 --begin 10ms --end 11ms",
			  "One millisecond of vCPU 0." },
			{},
		},
	.min_arguments = 1,
	.max_arguments = 1,
	.run = run,
};
COMMAND_REGISTER(print)
