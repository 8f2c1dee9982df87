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
	g_autoptr(model_t) model = model_create(NULL);
	struct report *reports[] = {
		report_create(model, &(struct report_options){ .by = BY_VCPU, .histogram = true }),
		report_create(model, &(struct report_options){ .by = BY_VM, .event = REPORT_MMIO }),
	};
	struct slowest *slowest = slowest_create(model, 2, false);
	FILE *file = fopen("trace/kernel/kvm_0", "we");

	g_assert(file && fwrite(data, 1, size, file) == size && !fclose(file));
	if (!trace)
		trace = trace_open("trace", NULL);
	g_assert(trace);
	trace->end = 0;
	model_observe(model, &(struct observer){ .data = model, .event = decode });
	g_assert(model_read(model, trace, NULL));
	model_finish(model);
	json_object_put(vcpus_document(model));
	json_object_put(slowest_document(slowest));
	for (size_t i = 0; i < G_N_ELEMENTS(reports); i++) {
		json_object_put(report_document(&reports[i], 1));
		report_destroy(reports[i]);
	}
	slowest_destroy(slowest);
	return 0;
}
