// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/vcpus.h"

#include "cli/shared_options.h"

#define TASKS_SHOWN 5

static struct filter filter = FILTER_ALL;
static int format;

static const struct column columns[] = {
	{ "pid", "PID", COLUMN_NUMBER },
	{ "vm", "VM", COLUMN_TEXT },
	{ "vcpu", "VCPU", COLUMN_NUMBER },
	{ "tid", "TID", COLUMN_NUMBER },
	{ "total_ns", "TOTAL", COLUMN_DURATION },
	{ "guest_ns", NULL, COLUMN_DURATION },
	{ "kvm_ns", NULL, COLUMN_DURATION },
	{ "vmm_ns", NULL, COLUMN_DURATION },
	{ "polling_ns", NULL, COLUMN_DURATION },
	{ "asleep_ns", NULL, COLUMN_DURATION },
	{ "preempted_ns", NULL, COLUMN_DURATION },
	{ "unknown_ns", NULL, COLUMN_DURATION },
	{},
};

static const struct column share_columns[] = {
	{ "pid", "PID", COLUMN_NUMBER },
	{ "vm", "VM", COLUMN_TEXT },
	{ "vcpu", "VCPU", COLUMN_NUMBER },
	{ "tid", "TID", COLUMN_NUMBER },
	{ "total_ns", "TOTAL", COLUMN_DURATION },
	{ "guest", "GUEST", COLUMN_PERCENT },
	{ "kvm", "KVM", COLUMN_PERCENT },
	{ "vmm", "VMM", COLUMN_PERCENT },
	{ "polling", "POLLING", COLUMN_PERCENT },
	{ "asleep", "ASLEEP", COLUMN_PERCENT },
	{ "preempted", "PREEMPTED", COLUMN_PERCENT },
	{ "unknown", "UNKNOWN", COLUMN_PERCENT },
	{},
};

static const struct column task_columns[] = {
	{ "pid", "PID", COLUMN_NUMBER },
	{ "vcpu", "VCPU", COLUMN_NUMBER },
	{ "tid", "TID", COLUMN_NUMBER },
	{ "name", "WAITED FOR", COLUMN_TEXT },
	{ "task_tid", "ITS TID", COLUMN_NUMBER },
	{ "ns", "TIME", COLUMN_DURATION },
	{},
};

static void add_shares(json_object *row)
{
	for (int state = 0; state < NR_STATES; state++) {
		g_autofree char *key = g_strconcat(state_names[state], "_ns", NULL);

		if (state != STATE_UNKNOWN || get_uint(row, key))
			put_real(row, state_names[state],
				 100 * (double)get_uint(row, key) /
					 (double)get_uint(row, "total_ns"));
	}
}

static void add_tasks(json_object *tasks, json_object *row)
{
	static const char *const identity[] = { "pid", "vcpu", "tid" };
	json_object *all = json_object_object_get(row, "preempted_by");

	for (size_t i = 0; i < MIN(json_object_array_length(all), TASKS_SHOWN); i++) {
		json_object *task = json_object_array_get_idx(all, i), *out = append_object(tasks);

		for (size_t k = 0; k < G_N_ELEMENTS(identity); k++)
			json_object_object_add(
				out, identity[k],
				json_object_get(json_object_object_get(row, identity[k])));
		put_text(out, "name", get_text(task, "name"));
		if (get_uint(task, "tid"))
			put_uint(out, "task_tid", get_uint(task, "tid"));
		put_uint(out, "ns", get_uint(task, "ns"));
	}
}

static void show_text(json_object *document)
{
	json_object *rows = document_rows(document), *tasks = json_object_new_array();

	for (size_t i = 0; i < json_object_array_length(rows); i++) {
		add_shares(json_object_array_get_idx(rows, i));
		add_tasks(tasks, json_object_array_get_idx(rows, i));
	}
	output_table(stdout, rows, share_columns);
	if (json_object_array_length(tasks)) {
		puts("\nWho had the CPU while a vCPU waited:");
		output_table(stdout, tasks, task_columns);
	}
	json_object_put(tasks);
}

static void warn_of_missing(json_object *missing)
{
	g_autoptr(GString) names = g_string_new(NULL);

	for (size_t i = 0; i < json_object_array_length(missing); i++)
		g_string_append_printf(
			names, "%s%s", i ? ", " : "",
			json_object_get_string(json_object_array_get_idx(missing, i)));
	if (names->len)
		warning("some states can't be told apart, as these events were not recorded: %s",
			names->str);
}

static int run(int argc, char **argv)
{
	g_autoptr(trace_t) trace = NULL;
	g_autoptr(model_t) model = model_create(&filter);
	json_object *document;
	GError *err = NULL;

	if (!filter_is_ordered(&filter))
		return usage_error(FILTER_DISORDER);
	model->follow = FOLLOW_STATES;
	trace = trace_open(argv[0], &err);
	if (!trace || !model_read(model, trace, &err) || !vcpus_check(model, &err))
		return fail_with(err);
	model_finish(model);
	document = vcpus_document(model);
	warn_of_missing(json_object_object_get(document, "missing"));
	output_document(document, format, columns, show_text);
	json_object_put(document);
	return EXIT_SUCCESS;
}

static const struct command vcpus = {
	.name = "vcpus",
	.arguments = "TRACE",
	.summary = "show where each vCPU's time went, and who took its CPU",
	.description =
		"Splits each vCPU's time between the guest, KVM, the user-space VMM, halt "
		"polling, sleep and waiting for a CPU, and names the tasks that it waited for. "
		"The parts add up to the whole; time across a loss is shown as unknown.",
	.options =
		(const struct command_option[]){
			FILTER_OPTIONS(filter),
			FORMAT_OPTION(format),
			{},
		},
	.examples =
		(const struct command_example[]){
			{ "lttng-kvm vcpus trace --begin 2s --end 3s",
			  "What the vCPUs did in the third second." },
			{},
		},
	.min_arguments = 1,
	.max_arguments = 1,
	.run = run,
};
COMMAND_REGISTER(vcpus)
