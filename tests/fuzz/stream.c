// SPDX-License-Identifier: GPL-2.0-only
/* The input is a stream of table rows and events, for the metadata in ./trace. */
#include <stdio.h>

#include "analysis/report.h"
#include "analysis/slowest.h"
#include "analysis/vcpus.h"
#include "kvm/decode.h"

static void decode(void *data, const struct event *event, struct vcpu *vcpu,
		   const struct vm_exit *inside)
{
	g_autoptr(GString) text = g_string_new(NULL);

	decode_fields(((struct model *)data)->names, event, true, text);
	g_assert(g_utf8_validate(text->str, (gssize)text->len, NULL) &&
		 !strpbrk(text->str, "\033\n"));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct trace *trace;
	g_autoptr(pass_t) pass = pass_create(NULL);
	g_autoptr(GPtrArray) reports = g_ptr_array_new();
	struct analysis *slowest = slowest_add(pass, 2, false), *vcpus = vcpus_add(pass);
	struct model *model = pass->model;
	FILE *file = fopen("trace/kernel/kvm_0", "we");

	g_assert(file && fwrite(data, 1, size, file) == size && !fclose(file));
	if (!trace)
		trace = trace_open("trace", NULL);
	g_assert(trace);
	trace->end = 0;
	for (int kind = 0; report_kinds[kind]; kind++) {
		struct report_options options = {
			.kind = kind,
			.by = kind ? BY_VM : BY_VCPU,
			.histogram = !kind,
		};

		g_ptr_array_add(reports, report_add(pass, &options));
	}
	model_observe(model, &(struct observer){ .data = model, .event = decode });
	g_assert(pass_read(pass, trace, NULL));
	pass_finish(pass);
	result_destroy(vcpus_result(vcpus));
	result_destroy(slowest_result(slowest));
	for (unsigned int i = 0; i < reports->len; i++)
		result_destroy(report_result(reports->pdata[i]));
	return 0;
}
