// SPDX-License-Identifier: GPL-2.0-only
/* Loading, unloading, and following KVM as it comes and goes. */
#include <linux/module.h>
#include <linux/mutex.h>

#include "fault.h"
#include "probes/arming.h"
#include "probes/catalog.h"
#include "probes/direct.h"
#include "probes/loaded.h"
#include "probes/provider.h"
#include "probes/span.h"
#include "statedump/statedump.h"

/* Serializes KVM's arrivals and departures, and keeps the catalog for the parameter's readers. */
static DEFINE_MUTEX(mutex);

static int show_halts(char *page, const struct kernel_param *parameter)
{
	const struct trace_enum_map *halts;
	unsigned int i;
	int used = 0;

	mutex_lock(&mutex);
	halts = trace_enum_set_find(&catalog.tables, SCHEMA_TABLE_HALTS);
	for (i = 0; halts && i < halts->nr_rows; i++)
		used += scnprintf(page + used, PAGE_SIZE - used, "%s%llu", i ? "," : "",
				  halts->rows[i].id);
	mutex_unlock(&mutex);
	return used + scnprintf(page + used, PAGE_SIZE - used, "\n");
}

static int refuse_to_set(const char *value, const struct kernel_param *parameter)
{
	return -EPERM;
}

static const struct kernel_param_ops halts_ops = { .get = show_halts, .set = refuse_to_set };
module_param_cb(halt_reasons, &halts_ops, NULL, 0444);
MODULE_PARM_DESC(halt_reasons, "read-only: the values of `reason` that are halts on this host");

/* `kvm` is live and pinned, or NULL if it is built in. It may be announced twice. */
static void kvm_came(struct module *kvm)
{
	bool is_first;
	int error;

	mutex_lock(&mutex);
	is_first = !catalog_is_built();
	error = is_first ? catalog_build(kvm) : 0;
	if (error) {
		pr_err("can't describe KVM's events (error %d), so none is offered; reload this module to try again\n",
		       error);
		goto unlock;
	}
	arming_kvm_came();
	if (is_first) {
		provider_publish();
		statedump_to_all();
	}
unlock:
	mutex_unlock(&mutex);
}

static int on_module_change(struct notifier_block *notifier, unsigned long state, void *data)
{
	struct module *module = data;

	if (strcmp(module->name, "kvm"))
		return NOTIFY_DONE;
	if (state == MODULE_STATE_LIVE) {
		/* LTTng takes events even from a module that is going, and then can't pin it. */
		if (try_module_get(THIS_MODULE)) {
			kvm_came(module);
			module_put(THIS_MODULE);
		}
	} else if (state == MODULE_STATE_GOING) {
		mutex_lock(&mutex);
		arming_kvm_went();
		mutex_unlock(&mutex);
	}
	return NOTIFY_OK;
}

/* Ahead of ftrace's, at 1, which frees the event files that arming may still be looking at. */
static struct notifier_block module_notifier = { .notifier_call = on_module_change, .priority = 2 };

/* LTTng checks no ABI when a probe registers, and its structures change between releases. */
static int __init check_lttng_version(void)
{
	struct module *tracer = loaded_module_get("lttng_tracer");
	const char *version = tracer && tracer->version ? tracer->version : "unknown";
	bool matches = !strcmp(version, COMPAT_LTTNG_VERSION);

	if (!matches)
		pr_err("built for LTTng %s, but the loaded LTTng is version %s. Rebuild this module: \"make modules install\", or \"dpkg-reconfigure lttng-kvm-dkms\"\n",
		       COMPAT_LTTNG_VERSION, version);
	module_put(tracer);
	return matches ? 0 : -EINVAL;
}

static void __init look_for_kvm(void)
{
	struct module *kvm = IS_BUILTIN(CONFIG_KVM) ? NULL : loaded_module_get("kvm");

	if (kvm || IS_BUILTIN(CONFIG_KVM))
		kvm_came(kvm);
	else
		pr_info("KVM isn't loaded; its events will be offered when it is\n");
	module_put(kvm);
}

static int __init lttng_kvm_init(void)
{
	int error = direct_check_parameters() ?: check_lttng_version() ?: provider_init();

	if (error)
		return error;
	error = outlet_init();
	if (error)
		goto exit_provider;
	error = gap_init();
	if (error)
		goto exit_outlet;
	error = span_init();
	if (error)
		goto exit_gap;
	error = statedump_init();
	if (error)
		goto exit_span;
	error = arming_init();
	if (error)
		goto exit_statedump;
	/* The last step that may fail: once KVM is seen, LTTng can hold our events. */
	error = fallible(-ENOMEM, register_module_notifier(&module_notifier));
	if (error)
		goto exit_arming;
	look_for_kvm();
	return 0;

exit_arming:
	arming_exit();
exit_statedump:
	statedump_exit();
exit_span:
	span_exit();
exit_gap:
	gap_exit();
exit_outlet:
	outlet_exit();
exit_provider:
	provider_exit();
	return error;
}

static void __exit lttng_kvm_exit(void)
{
	/* Before anything that can wait: LTTng must not take an event from now on. */
	provider_exit();
	/* Disarming lets KVM go, and until it is done the notifier must hold KVM's unload back. */
	arming_exit();
	unregister_module_notifier(&module_notifier);
	statedump_exit();
	mutex_lock(&mutex);
	catalog_destroy();
	mutex_unlock(&mutex);
	span_exit();
	gap_exit();
	outlet_exit();
}

module_init(lttng_kvm_init);
module_exit(lttng_kvm_exit);

MODULE_LICENSE("GPL");
MODULE_DESCRIPTION("LTTng probes for every KVM tracepoint, with enum tables");
MODULE_VERSION(LTTNG_KVM_VERSION);
MODULE_INFO(lttng_version, COMPAT_LTTNG_VERSION);
