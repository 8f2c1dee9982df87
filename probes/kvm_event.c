// SPDX-License-Identifier: GPL-2.0-only
#include "fault.h"
#include "probes/kvm_event.h"
#include "probes/arch.h"

static const char system_kvm[] = "kvm", system_mmu[] = "kvmmmu";

/* Stock LTTng offers these under the kernel's own names. */
static const char *const stock_names[] = {
	"kvm_userspace_exit",
	"kvm_mmio",
	"kvm_fpu",
	"kvm_set_irq",
	"kvm_ack_irq",
	"kvm_ioapic_set_irq",
	"kvm_msi_set_irq",
	"kvm_try_async_get_page",
	"kvm_async_pf_ready",
	"kvm_async_pf_not_present",
	"kvm_async_pf_completed",
};

const char *kvm_event_system(struct trace_event_call *call)
{
	if (!(call->flags & TRACE_EVENT_FL_TRACEPOINT))
		return NULL;
	if (!strcmp(call->class->system, system_kvm))
		return system_kvm;
	return strcmp(call->class->system, system_mmu) ? NULL : system_mmu;
}

static void lttng_name(const struct kvm_event *event, char *name, size_t size)
{
	const char *rest = event->name;

	if (event->system == system_mmu) {
		rest += str_has_prefix(rest, "kvm_mmu_") ?: str_has_prefix(rest, "kvm_");
		snprintf(name, size, "kvm_mmu_%s", rest);
	} else if (match_string(stock_names, ARRAY_SIZE(stock_names), rest) >= 0) {
		strscpy(name, rest, size);
	} else {
		snprintf(name, size, "kvm_%s_%s", host_arch.name,
			 rest + str_has_prefix(rest, "kvm_"));
	}
}

/* An exit without the fields that its reason comes from is mirrored like any other event. */
static enum event_role find_role(struct kvm_event *event, struct trace_event_call *call)
{
	unsigned int i;

	if (event->system == system_kvm && !strcmp(event->name, "kvm_entry"))
		return ROLE_ENTRY;
	if (event->system != system_kvm || strcmp(event->name, "kvm_exit"))
		return ROLE_OTHER;
	for (i = 0; i < ARRAY_SIZE(event->reason_from); i++) {
		event->reason_from[i] = layout_find(call, host_arch.reason_fields[i]);
		if (host_arch.reason_fields[i] && !event->reason_from[i].size) {
			pr_warn("kvm_exit has no field \"%s\": exits get no reason and no span\n",
				host_arch.reason_fields[i]);
			return ROLE_OTHER;
		}
	}
	event->guest_rip = layout_find(call, host_arch.rip_field);
	return ROLE_EXIT;
}

/* The order of our fields is the order in which hit_finish() writes them. */
static struct event_type *describe(struct kvm_event *event, struct trace_event_call *call)
{
	struct field_spec fields[EVENT_MAX_FIELDS];
	unsigned int count = layout_init(&event->layout, call, fields);
	char name[2 * EVENT_NAME_SIZE];

	event->nr_kernel_fields = count;
	event->role = find_role(event, call);
	event->adds_vcpu_id =
		event->role != ROLE_OTHER && !layout_find(call, SCHEMA_FIELD_VCPU_ID).size;
	if (event->adds_vcpu_id)
		fields[count++] = (struct field_spec)INTEGER_FIELD(SCHEMA_FIELD_VCPU_ID, u32);
	if (event->role == ROLE_EXIT)
		fields[count++] = (struct field_spec)REASON_FIELD;
	fields[count++] = (struct field_spec)INTEGER_FIELD(SCHEMA_FIELD_VM_PID, s32);
	fields[count++] = (struct field_spec)INTEGER_FIELD(SCHEMA_FIELD_VM_TID, s32);
	lttng_name(event, name, sizeof(name));
	return event_type_create(name, fields, count);
}

struct kvm_event *kvm_event_create(struct trace_event_call *call, const struct event_type *span)
{
	struct kvm_event *event = fallible(NULL, kzalloc(sizeof(*event), GFP_KERNEL));
	int error = -E2BIG;

	if (!event)
		return ERR_PTR(-ENOMEM);
	event->system = kvm_event_system(call);
	if (strscpy(event->name, trace_event_name(call), sizeof(event->name)) < 0)
		goto fail;
	event->type = describe(event, call);
	error = PTR_ERR_OR_ZERO(event->type);
	if (error)
		goto fail;
	event->gaps = gaps_create(event->type, event->role == ROLE_OTHER ? NULL : span);
	if (event->gaps)
		return event;
	error = -ENOMEM;
fail:
	kvm_event_destroy(event);
	return ERR_PTR(error);
}

void kvm_event_destroy(struct kvm_event *event)
{
	gaps_destroy(event->gaps);
	event_type_destroy(event->type);
	kfree(event);
}

int kvm_event_hold(struct kvm_event *event)
{
	struct trace_event_file *file;

	if (event->file)
		return 0;
	file = fallible(ERR_PTR(-EBUSY), trace_get_event_file(NULL, event->system, event->name));
	if (IS_ERR(file))
		return PTR_ERR(file);
	if (!kvm_event_system(file->event_call) ||
	    !layout_matches(&event->layout, file->event_call)) {
		trace_put_event_file(file);
		return -ESTALE;
	}
	event->file = file;
	return 0;
}

void kvm_event_release(struct kvm_event *event)
{
	if (event->file)
		trace_put_event_file(event->file);
	event->file = NULL;
}
