// SPDX-License-Identifier: GPL-2.0-only
#include <inttypes.h>

#include "cli/shared_options.h"

static const char *only;
static int format;

static const struct column columns[] = {
	{ "table", "TABLE", COLUMN_TEXT },
	{ "id", "ID", COLUMN_NUMBER },
	{ "hex", "HEX", COLUMN_NUMBER },
	{ "symbol", "SYMBOL", COLUMN_TEXT },
	{},
};

static const struct column field_columns[] = {
	{ "event", "EVENT", COLUMN_TEXT },
	{ "field", "FIELD", COLUMN_TEXT },
	{ "part", "PART", COLUMN_TEXT },
	{ "table", "TABLE", COLUMN_TEXT },
	{ "shift", "SHIFT", COLUMN_NUMBER },
	{ "hex", "MASK", COLUMN_NUMBER },
	{ "is_flags", "FLAGS", COLUMN_TEXT },
	{ "when", "WHEN", COLUMN_TEXT },
	{},
};

static void put_hex(json_object *row, uint64_t value)
{
	g_autofree char *hex = g_strdup_printf("0x%" PRIx64, value);

	put_text(row, "hex", hex);
}

static gboolean put_table(void *name, void *data, void *rows)
{
	const struct name_table *table = data;

	for (unsigned int i = 0; (!only || !strcmp(only, name)) && i < table->rows->len; i++) {
		const struct name_row *row = table->rows->pdata[i];
		json_object *out = append_object(rows);

		put_text(out, "table", name);
		put_uint(out, "id", row->id);
		put_text(out, "symbol", row->symbol);
	}
	return false;
}

static void put_rule(json_object *out, const struct name_rule *rule)
{
	put_text(out, "event", rule->event);
	put_text(out, "field", rule->field);
	put_text(out, "part", rule->part);
	put_text(out, "table", rule->table);
	put_uint(out, "shift", rule->shift);
	put_uint(out, "mask", rule->mask);
	put_bool(out, "is_flags", rule->is_flags);
	put_text(out, "when_field", rule->when_field);
	put_uint(out, "when_value", rule->when_value);
}

static json_object *tables_document(const struct model *model)
{
	const struct names *names = model->names;
	json_object *document = document_create(&model->loss),
		    *fields = put_array(document, "fields");

	put_text(document, "arch", names->arch);
	put_text(document, "isa", names->isa);
	put_text(document, "lane", names->lane);
	g_tree_foreach(names->tables, put_table, document_rows(document));
	for (unsigned int i = 0; i < names->rules->len; i++) {
		const struct name_rule *rule = names->rules->pdata[i];

		if (!only || !strcmp(only, rule->table))
			put_rule(append_object(fields), rule);
	}
	return document;
}

static void show_text(json_object *document)
{
	json_object *rows = document_rows(document),
		    *fields = json_object_object_get(document, "fields");

	if (get_text(document, "arch"))
		printf("Recorded on %s (%s), in the %s lane.\n\n", get_text(document, "arch"),
		       get_text(document, "isa"), get_text(document, "lane"));
	for (size_t i = 0; i < json_object_array_length(rows); i++)
		put_hex(json_object_array_get_idx(rows, i),
			get_uint(json_object_array_get_idx(rows, i), "id"));
	for (size_t i = 0; i < json_object_array_length(fields); i++) {
		json_object *field = json_object_array_get_idx(fields, i);
		g_autofree char *when = g_strdup_printf("%s == %s", get_text(field, "when_field"),
							get_text(field, "when_value"));

		put_hex(field, get_uint(field, "mask"));
		put_text(field, "when", *get_text(field, "when_field") ? when : NULL);
	}
	output_table(stdout, rows, columns);
	if (json_object_array_length(fields)) {
		putchar('\n');
		output_table(stdout, fields, field_columns);
	}
}

static int run(int argc, char **argv)
{
	GError *err = NULL;
	g_autoptr(trace_t) trace = trace_open(argv[0], &err);
	g_autoptr(model_t) model = model_create(NULL);
	json_object *document;

	if (!trace || !model_read(model, trace, &err))
		return fail_with(err);
	if (!model->names->nr_rows)
		return fail("%s carries no tables: " SCHEMA_EVENT_ENUM
			    " was not recorded, or is in an earlier chunk",
			    argv[0]);
	if (only && !names_table(model->names, only))
		return fail("%s has no table '%s'; leave out --table to see them all", argv[0],
			    only);
	model_finish(model);
	document = tables_document(model);
	output_document(document, format, columns, show_text);
	json_object_put(document);
	return EXIT_SUCCESS;
}

static const struct command tables = {
	.name = "tables",
	.arguments = "TRACE",
	.summary = "list the tables of names that a trace carries",
	.description = "Lists the tables that the recording kernel wrote into the trace, and which "
		       "field each one names.",
	.options =
		(const struct command_option[]){
			{ .name = "table",
			  .type = OPTION_TEXT,
			  .value = &only,
			  .argument = "NAME",
			  .help = "only this table" },
			FORMAT_OPTION(format),
			{},
		},
	.examples =
		(const struct command_example[]){
			{ "lttng-kvm tables trace --table svm_kvm_exit",
			  "AMD's exit reasons, as that kernel knew them." },
			{},
		},
	.min_arguments = 1,
	.max_arguments = 1,
	.run = run,
};
COMMAND_REGISTER(tables)
