// SPDX-License-Identifier: GPL-2.0-only
#include "views/listing.h"

#include "kvm/decode.h"
#include "model/clocks/guests.h"
#include "views/documents/documents.h"

struct listing {
	struct model *model;
	const struct filter *filter;
	GString *line;
	struct guests *guests; /* may be NULL */
	unsigned int next_guest_event;
};

static bool is_selected(const struct listing *listing, const struct guest_event *event)
{
	const struct filter *filter = listing->filter;
	int64_t start = listing->model->trace_begin;

	return filter_selects(filter, event->pid, event->vcpu) &&
	       event->time >= time_resolve(filter->begin, start, INT64_MIN) &&
	       event->time <= time_resolve(filter->end, start, TIME_MAX);
}

static void print_guests_until(struct listing *listing, int64_t time)
{
	const GArray *events = listing->guests ? listing->guests->events : NULL;

	for (; events && listing->next_guest_event < events->len; listing->next_guest_event++) {
		const struct guest_event *event = row_at(events, listing->next_guest_event);

		if (event->time > time)
			break;
		if (is_selected(listing, event))
			printf("%s guest %d vcpu %u %s %s: %s\n", time_text(event->time).text,
			       event->pid, event->vcpu, event->line.task, event->line.name,
			       event->line.details);
	}
}

static void print_event(void *data, const struct event *event, struct vcpu *vcpu,
			const struct vm_exit *inside)
{
	struct listing *listing = data;

	print_guests_until(listing, event->time);
	g_string_printf(listing->line, "%s cpu %d %s: ", time_text(event->time).text, event->cpu,
			event->class->name);
	decode_fields(listing->model->names, event, true, listing->line);
	if (puts(g_strchomp(listing->line->str)) == EOF)
		listing->model->stop = true;
}

bool listing_print(struct trace *trace, const struct filter *filter, GPtrArray *guest_specs,
		   GError **err)
{
	g_autoptr(model_t) model = model_create(filter);
	g_autoptr(GString) line = g_string_new(NULL);
	struct listing listing = { .model = model, .filter = filter, .line = line };
	bool ok;

	if (!model_read_names(model, trace, err))
		return false;
	if (guest_specs) {
		listing.guests = guests_load(trace, guest_specs, filter, false, err);
		if (!listing.guests)
			return false;
	}
	model->progress = NULL;
	model_observe(model, &(struct observer){ .data = &listing, .event = print_event });
	ok = model_read(model, trace, err);
	if (ok) {
		print_guests_until(&listing, INT64_MAX);
		model_finish(model);
		loss_write_model(stdout, model);
	}
	if (listing.guests)
		guests_destroy(listing.guests);
	return ok;
}
