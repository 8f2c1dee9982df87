// SPDX-License-Identifier: GPL-2.0-only
#include "lami/analyses.h"

#include "analysis/slowest.h"
#include "analysis/vcpus.h"

#define NR_SLOWEST 100

static bool read_all(struct model *model, struct trace *trace, GError **err)
{
	if (!model_read(model, trace, err))
		return false;
	model_finish(model);
	return true;
}

static json_object *run_report(const struct lami_analysis *analysis, struct model *model,
			       struct trace *trace, GError **err)
{
	struct report *report = report_create(model, &analysis->options);
	json_object *document = read_all(model, trace, err) && report_check(report, err)
					? report_document(&report, 1)
					: NULL;

	report_destroy(report);
	return document;
}

static json_object *run_vcpus(const struct lami_analysis *analysis, struct model *model,
			      struct trace *trace, GError **err)
{
	model->follow = FOLLOW_STATES;
	return read_all(model, trace, err) && vcpus_check(model, err) ? vcpus_document(model)
								      : NULL;
}

static json_object *run_slowest(const struct lami_analysis *analysis, struct model *model,
				struct trace *trace, GError **err)
{
	struct slowest *slowest = slowest_create(model, NR_SLOWEST, false);
	json_object *document = read_all(model, trace, err) && model_require_exits(model, err)
					? slowest_document(slowest)
					: NULL;

	slowest_destroy(slowest);
	return document;
}

/* clang-format off */
#define VM_COLUMNS \
	{ "pid", "PID", COLUMN_NUMBER }, \
	{ "vm", "VM", COLUMN_TEXT }
#define VCPU_COLUMNS \
	VM_COLUMNS, \
	{ "vcpu", "vCPU", COLUMN_NUMBER }, \
	{ "tid", "TID", COLUMN_NUMBER }
#define REPORT_COLUMNS \
	{ "name", "Name", COLUMN_TEXT }, \
	{ "count", "Count", COLUMN_NUMBER }, \
	{ "timed", "Timed", COLUMN_NUMBER }, \
	{ "total_ns", "Total", COLUMN_DURATION }, \
	{ "min_ns", "Min", COLUMN_DURATION }, \
	{ "mean_ns", "Mean", COLUMN_DURATION }, \
	{ "p50_ns", "p50", COLUMN_DURATION }, \
	{ "p99_ns", "p99", COLUMN_DURATION }, \
	{ "max_ns", "Max", COLUMN_DURATION }
#define HOST_STATE_COLUMNS \
	{ "kvm_ns", "KVM", COLUMN_DURATION }, \
	{ "vmm_ns", "VMM", COLUMN_DURATION }, \
	{ "polling_ns", "Polling", COLUMN_DURATION }, \
	{ "asleep_ns", "Asleep", COLUMN_DURATION }, \
	{ "preempted_ns", "Preempted", COLUMN_DURATION }
/* clang-format on */

static const struct column plain[] = { REPORT_COLUMNS, {} };
static const struct column by_vm[] = { VM_COLUMNS, REPORT_COLUMNS, {} };
static const struct column by_vcpu[] = { VCPU_COLUMNS, REPORT_COLUMNS, {} };

static const struct column vcpus[] = {
	VCPU_COLUMNS,
	{ "total_ns", "Total", COLUMN_DURATION },
	{ "guest_ns", "Guest", COLUMN_DURATION },
	HOST_STATE_COLUMNS,
	{ "unknown_ns", "Unknown", COLUMN_DURATION },
	{},
};

static const struct column slowest[] = {
	{ "time_ns", "Time", COLUMN_TIME },
	{ "name", "Name", COLUMN_TEXT },
	{ "duration_ns", "Duration", COLUMN_DURATION },
	VCPU_COLUMNS,
	{ "guest_rip", "Guest RIP", COLUMN_TEXT },
	HOST_STATE_COLUMNS,
	{},
};

const struct lami_analysis lami_analyses[] = {
	{ "exits", "KVM exits", plain, run_report, {} },
	{ "exits-by-vm", "KVM exits by VM", by_vm, run_report, { .by = BY_VM } },
	{ "exits-by-vcpu", "KVM exits by vCPU", by_vcpu, run_report, { .by = BY_VCPU } },
	{ "mmio", "KVM MMIO accesses", plain, run_report, { .event = REPORT_MMIO } },
	{ "ioport", "KVM port accesses", plain, run_report, { .event = REPORT_IOPORT } },
	{ "msr", "KVM MSR accesses", plain, run_report, { .event = REPORT_MSR } },
	{ "cpuid", "KVM CPUID leaves", plain, run_report, { .event = REPORT_CPUID } },
	{ "hypercall", "KVM hypercalls", plain, run_report, { .event = REPORT_HYPERCALL } },
	{ "vcpus", "Where vCPU time went", vcpus, run_vcpus, {} },
	{ "slowest", "Slowest KVM exits", slowest, run_slowest, {} },
	{},
};
