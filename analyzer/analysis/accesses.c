// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/accesses.h"

#include <inttypes.h>

struct access_fields {
	const struct field *id, *selector;
};

/* The subscription to one of a report's events. */
struct source {
	struct report *report;
	const struct access_format *format;
	char *event_name;
	struct field_spec fields[3];
	struct event_spec spec;
	bool in_trace;
};

static struct pending *pending_of(struct report *report, const struct vcpu *vcpu)
{
	if (vcpu->index >= report->pending->len)
		g_array_set_size(report->pending, vcpu->index + 1);
	return &g_array_index(report->pending, struct pending, vcpu->index);
}

static bool accepts(void *data, const void *resolved)
{
	const struct access_fields *fields = resolved;
	struct source *source = data;

	source->in_trace |= !!fields->id;
	return fields->id;
}

/* Some kernels trace SVM's exit only after its fast path, which writes an MSR. */
static bool is_of(const struct pending *pending, const struct vm_exit *exit)
{
	if (!pending->early)
		return pending->exit_time == exit->time;
	return exit->entered && exit->entered <= pending->early && pending->early <= exit->time;
}

/* Every access is counted. An exit's time goes to the first in it, so that no time counts twice. */
static void count_access(void *data, const void *resolved, const struct event *event,
			 struct vcpu *vcpu, const struct vm_exit *inside)
{
	const struct access_fields *fields = resolved;
	const struct source *source = data;
	uint64_t selector = event_integer(event, fields->selector);
	enum access access = selector < G_N_ELEMENTS(source->format->accesses)
				     ? source->format->accesses[selector]
				     : ACCESS_NONE;
	struct pending *pending;
	struct tally *tally;

	if (!vcpu || access == ACCESS_IGNORED)
		return;
	tally = report_count(source->report, vcpu, event_integer(event, fields->id), access,
			     inside && inside->nested ? MARK_NESTED : 0);
	pending = pending_of(source->report, vcpu);
	if (!inside)
		*pending = (struct pending){ tally, .early = event->time };
	else if (!pending->tally || !is_of(pending, inside))
		*pending = (struct pending){ tally, .exit_time = inside->time };
}

static void time_access(void *report, const struct vm_exit *exit)
{
	struct pending *pending = pending_of(report, exit->vcpu);

	if (pending->tally && is_of(pending, exit))
		tally_add_duration(pending->tally, exit);
	pending->tally = NULL;
}

static struct source *subscribe(struct report *report, const struct need *need)
{
	const struct access_format *format = need->detail;
	struct source *source = g_new(struct source, 1);

	*source = (struct source){
		.report = report,
		.format = format,
		.event_name = need_kernel_name(need),
		.fields = { INTEGER_FIELD_NAMED(struct access_fields, id, format->id),
			    INTEGER_FIELD_NAMED(struct access_fields, selector, format->selector) },
	};
	source->spec = (struct event_spec){
		.name = source->event_name,
		.fields_size = sizeof(struct access_fields),
		.fields = source->fields,
	};
	model_subscribe(report->analysis.model, &(struct subscription){ .spec = &source->spec,
									.data = source,
									.accepts = accepts,
									.event = count_access });
	return source;
}

static void free_source(void *source)
{
	g_free(((struct source *)source)->event_name);
	g_free(source);
}

void accesses_start(struct report *report)
{
	GPtrArray *sources = g_ptr_array_new_with_free_func(free_source);

	report->state = sources;
	report->free_state = (GDestroyNotify)g_ptr_array_unref;
	for (const struct need *need = report->analysis.type->needs; need->event; need++)
		if (need->detail)
			g_ptr_array_add(sources, subscribe(report, need));
	model_observe(report->analysis.model,
		      &(struct observer){ .data = report, .exit = time_access });
}

static bool has_source(const struct report *report)
{
	const GPtrArray *sources = report->state;

	for (unsigned int i = 0; i < sources->len; i++)
		if (((const struct source *)sources->pdata[i])->in_trace)
			return true;
	return false;
}

bool accesses_check(const struct analysis *analysis, GError **err)
{
	const struct need *needs = analysis->type->needs;
	g_autoptr(GPtrArray) unmet = needs_unmet(needs, NEED_WANTED, analysis->model);
	g_autofree char *counted = needs_text(needs, NEED_ONE_OF);
	g_autofree char *timing = needs_text(needs, NEED_WANTED);

	if (!has_source((const struct report *)analysis))
		return error_set(
			err,
			"the %s report needs %s, which was not recorded. Record with 'lttng-kvm record', without --light",
			analysis->type->name, counted);
	if (unmet->len)
		warning("accesses can't be timed: %s, or this architecture's, were not recorded",
			timing);
	return model_require_guests(analysis->model, err);
}

void accesses_name_row(struct report *report, const struct tally_key *key, struct row_names *names)
{
	const char *access = access_name(key->access);

	names->name = g_strdup_printf("0x%" PRIx64 "%s%s", key->id, access ? " " : "",
				      access ? access : "");
}
