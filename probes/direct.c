// SPDX-License-Identifier: GPL-2.0-only
#include <linux/module.h>

#include "compat/kernel.h"
#include "fault.h"
#include "probes/abi.h"
#include "probes/arch.h"
#include "probes/catalog.h"
#include "probes/loaded.h"

static char *lane = "auto";
module_param(lane, charp, 0444);
MODULE_PARM_DESC(
	lane,
	"auto: entry and exit take the direct lane if it suits this kernel; mirror: they never do");

static bool fail_direct_check;
module_param(fail_direct_check, bool, 0444);
MODULE_PARM_DESC(fail_direct_check,
		 "for tests: the direct lane expects a field that the kernel doesn't have");

static bool chosen;

int direct_check_parameters(void)
{
	if (!strcmp(lane, "auto") || !strcmp(lane, "mirror"))
		return 0;
	pr_err("there is no lane \"%s\": use lane=auto or lane=mirror\n", lane);
	return -EINVAL;
}

static bool fields_match(const struct kvm_event *event, const struct direct_probe *probe)
{
	unsigned int i;

	for (i = 0; i < DIRECT_MAX_FIELDS && probe->fields[i].name; i++) {
		const char *name = fail_direct_check ? "no_such_field" : probe->fields[i].name;

		if (i == event->nr_kernel_fields || strcmp(event->type->fields[i].name, name) ||
		    event->type->fields[i].spec.size != probe->fields[i].size)
			return false;
	}
	return i == event->nr_kernel_fields;
}

/* Only the map that BPF keeps for a tracepoint tells how many arguments it has. */
static bool arguments_match(const struct kvm_event *event, const struct direct_probe *probe)
{
	const struct bpf_raw_event_map *map =
		loaded_kvm_symbol(event->role == ROLE_EXIT ? "__bpf_trace_tp_map_kvm_exit"
							   : "__bpf_trace_tp_map_kvm_entry");

	return map && map->tp == event->file->event_call->tp &&
	       map->num_args == probe->nr_arguments;
}

/* Returns why the direct lane can't be used, or NULL. */
static const char *objection(struct kvm_event *event)
{
	const struct direct_probe *probe;
	const char *why = NULL;

	if (!strcmp(lane, "mirror"))
		return "lane=mirror was given";
	if (COMPAT_CHECKS_CALL_TYPES)
		return "this kernel checks the types of calls";
	if (abi_error())
		return "KVM doesn't match our headers";
	if (!event || kvm_event_hold(event))
		return "entry or exit wasn't found";
	probe = &host_arch.direct[event->role];
	if (!fields_match(event, probe))
		why = "entry or exit has other fields than the direct lane writes";
	else if (!arguments_match(event, probe))
		why = "the arguments of entry or exit couldn't be confirmed";
	else if (host_arch.direct_prepare && !host_arch.direct_prepare())
		why = "a symbol of KVM's wasn't found";
	kvm_event_release(event);
	return why;
}

void direct_choose(void)
{
	const char *why =
		objection(catalog.by_role[ROLE_ENTRY]) ?: objection(catalog.by_role[ROLE_EXIT]);

	WRITE_ONCE(chosen, !why);
	if (why)
		pr_info("entry and exit take the mirror lane: %s\n", why);
	else
		pr_info("entry and exit take the direct lane\n");
}

bool direct_is_chosen(void)
{
	return READ_ONCE(chosen);
}

int direct_arm(struct kvm_event *event)
{
	int error;

	if (event->is_direct)
		return 0;
	error = fallible(-ENOMEM, tracepoint_probe_register(event->file->event_call->tp,
							    host_arch.direct[event->role].function,
							    &event->type->outlet));
	event->is_direct = !error;
	return error;
}

void direct_disarm(struct kvm_event *event)
{
	if (!event->is_direct)
		return;
	tracepoint_probe_unregister(event->file->event_call->tp,
				    host_arch.direct[event->role].function, &event->type->outlet);
	/* The probe may still be running, and KVM must stay until it is done. */
	tracepoint_synchronize_unregister();
	event->is_direct = false;
}
