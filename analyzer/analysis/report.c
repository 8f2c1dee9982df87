// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/tally.h"

/* Past these, what is new goes to a row of "others". */
#define MAX_IDS 4096
#define MAX_TALLIES 262144

const char *const report_event_names[] = { "vmexit", "mmio",	  "ioport", "msr",
					   "cpuid",  "hypercall", NULL };
const char *const report_by_names[] = { "all", "vm", "vcpu", "host", NULL };
const char *const report_sort_names[] = { "count", "time", "min",  "mean", "p50",
					  "p99",   "max",  "name", NULL };

#define NOT_COUNTED ACCESS_OTHERS

/* An event that tells what an exit was for. Its `selector` field picks one of `accesses`. */
static const struct cause {
	enum report_event report;
	const char *event, *id, *selector;
	enum access accesses[3];
} causes[] = {
	/* A read that user space has to answer fires twice: unsatisfied, and then done. */
	{ REPORT_MMIO, "mmio", "gpa", "type", { NOT_COUNTED, ACCESS_READ, ACCESS_WRITE } },
	{ REPORT_MMIO, "fast_mmio", "gpa", "", { ACCESS_WRITE } },
	{ REPORT_IOPORT, "pio", "port", "rw", { ACCESS_READ, ACCESS_WRITE } },
	{ REPORT_MSR, "msr", "ecx", "write", { ACCESS_READ, ACCESS_WRITE } },
	{ REPORT_CPUID, "cpuid", "function", "", { ACCESS_NONE } },
	{ REPORT_HYPERCALL, "hypercall", "nr", "", { ACCESS_NONE } },
	{ REPORT_HYPERCALL, "hv_hypercall", "code", "", { ACCESS_HYPER_V } },
	{ REPORT_HYPERCALL, "hvc_arm64", "r0", "", { ACCESS_NONE } },
};

static const char *const needs[] = {
	[REPORT_MMIO] = "kvm_mmio",
	[REPORT_IOPORT] = "kvm_x86_pio",
	[REPORT_MSR] = "kvm_x86_msr",
	[REPORT_CPUID] = "kvm_x86_cpuid",
	[REPORT_HYPERCALL] = "kvm_x86_hypercall, kvm_x86_hv_hypercall or kvm_arm64_hvc_arm64",
};

struct source {
	const struct cause *cause;
	const struct field *id, *selector;
};

struct pending {
	struct tally *tally;
	int64_t exit_time;
};

static guint hash_key(const void *data)
{
	const struct tally_key *key = data;

	return ((key->id + ((uint64_t)key->group << 20) + ((uint64_t)key->access << 56)) *
		0x9e3779b97f4a7c15ULL) >>
	       40;
}

static gboolean equal_keys(const void *a, const void *b)
{
	return !memcmp(a, b, sizeof(struct tally_key));
}

static void free_tally(void *tally)
{
	histogram_clear(&((struct tally *)tally)->durations);
	g_free(tally);
}

static struct tally *tally_add(struct report *report, struct tally_key key)
{
	struct tally_key id = { .id = key.id, .access = key.access };
	bool known = g_hash_table_contains(report->ids, &id);
	struct tally *tally;

	if (g_hash_table_size(report->tallies) >= MAX_TALLIES ||
	    (!known && g_hash_table_size(report->ids) >= MAX_IDS))
		key = (struct tally_key){ .group = key.group, .access = ACCESS_OTHERS };
	else if (!known)
		g_hash_table_add(report->ids, g_memdup2(&id, sizeof(id)));
	tally = g_hash_table_lookup(report->tallies, &key);
	if (!tally) {
		tally = g_new0(struct tally, 1);
		tally->key = key;
		g_hash_table_add(report->tallies, tally);
	}
	return tally;
}

static inline struct tally *count(struct report *report, const struct vcpu *vcpu, uint64_t id,
				  enum access access)
{
	int by = report->options.by;
	struct tally_key key = { id,
				 by == BY_VCPU ? vcpu->index
				 : by == BY_VM ? (uint32_t)vcpu->pid
					       : 0,
				 access };
	struct tally **cached = &report->cache[hash_key(&key) % TALLY_CACHE];

	if (!*cached || !equal_keys(*cached, &key)) {
		*cached = g_hash_table_lookup(report->tallies, &key);
		if (!*cached)
			*cached = tally_add(report, key);
	}
	(*cached)->count++;
	return *cached;
}

static inline void add_duration(struct tally *tally, const struct vm_exit *exit)
{
	if (exit->timed)
		histogram_add(&tally->durations, exit->duration);
	if (exit->spent) {
		tally->polling += exit->spent[STATE_POLLING];
		tally->asleep += exit->spent[STATE_ASLEEP];
		tally->explained += exit->duration;
	}
}

static void count_exit(void *report, const struct vm_exit *exit)
{
	add_duration(count(report, exit->vcpu, exit->reason, ACCESS_NONE), exit);
}

static bool wants_cause(void *data, const struct event_class *class)
{
	struct report *report = data;

	for (size_t i = 0; i < G_N_ELEMENTS(causes); i++) {
		const struct cause *cause = &causes[i];
		struct source source = { cause, event_class_field(class, cause->id, FIELD_INTEGER),
					 event_class_field(class, cause->selector, FIELD_INTEGER) };

		if ((int)cause->report == report->options.event && source.id &&
		    !g_strcmp0(event_class_kvm_name(class), cause->event)) {
			g_hash_table_insert(report->sources, (void *)class,
					    g_memdup2(&source, sizeof(source)));
			return true;
		}
	}
	return false;
}

static struct pending *pending_of(struct report *report, const struct vcpu *vcpu)
{
	if (vcpu->index >= report->pending->len)
		g_array_set_size(report->pending, vcpu->index + 1);
	return &g_array_index(report->pending, struct pending, vcpu->index);
}

/* Every access is counted. An exit's time goes to the first in it, so that no time counts twice. */
static void count_cause(void *data, const struct event *event, struct vcpu *vcpu,
			const struct vm_exit *inside)
{
	struct report *report = data;
	const struct source *source = g_hash_table_lookup(report->sources, event->class);
	uint64_t selector = event_integer(event, source->selector);
	enum access access = selector < G_N_ELEMENTS(causes[0].accesses)
				     ? source->cause->accesses[selector]
				     : ACCESS_NONE;
	struct pending *pending;
	struct tally *tally;

	if (!vcpu || access == NOT_COUNTED)
		return;
	tally = count(report, vcpu, event_integer(event, source->id), access);
	pending = pending_of(report, vcpu);
	if (inside && (!pending->tally || pending->exit_time != inside->time))
		*pending = (struct pending){ tally, inside->time };
}

static void time_cause(void *report, const struct vm_exit *exit)
{
	struct pending *pending = pending_of(report, exit->vcpu);

	if (pending->tally && pending->exit_time == exit->time)
		add_duration(pending->tally, exit);
	pending->tally = NULL;
}

struct report *report_create(struct model *model, const struct report_options *options)
{
	struct report *report = g_new0(struct report, 1);

	report->model = model;
	report->options = *options;
	report->tallies = g_hash_table_new_full(hash_key, equal_keys, free_tally, NULL);
	report->ids = g_hash_table_new_full(hash_key, equal_keys, g_free, NULL);
	report->sources = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	report->pending = g_array_new(false, true, sizeof(struct pending));
	if (options->event == REPORT_VMEXIT)
		model_observe(model, &(struct observer){ .data = report, .exit = count_exit });
	else
		model_observe(model, &(struct observer){ .data = report,
							 .exit = time_cause,
							 .wants = wants_cause,
							 .event = count_cause });
	return report;
}

void report_destroy(struct report *report)
{
	if (!report)
		return;
	g_array_unref(report->pending);
	g_hash_table_unref(report->sources);
	g_hash_table_unref(report->ids);
	g_hash_table_unref(report->tallies);
	g_free(report);
}

void report_reset(struct report *report)
{
	memset(report->cache, 0, sizeof(report->cache));
	g_array_set_size(report->pending, 0);
	g_hash_table_remove_all(report->ids);
	g_hash_table_remove_all(report->tallies);
}

bool report_check(const struct report *report, GError **err)
{
	int event = report->options.event;

	if (event == REPORT_VMEXIT)
		return model_require_exits(report->model, err);
	if (!g_hash_table_size(report->sources))
		return error_set(
			err,
			"the %s report needs %s, which was not recorded. Record with 'lttng-kvm record', without --light",
			report_event_names[event], needs[event]);
	if (!model_has_event(report->model, "kvm_exit") ||
	    !model_has_event(report->model, "kvm_entry"))
		warning("accesses can't be timed: kvm_x86_exit and kvm_x86_entry, or this architecture's, were not recorded");
	return model_require_guests(report->model, err);
}
