// SPDX-License-Identifier: GPL-2.0-only
/* Loads and unloads the module, and follows KVM's own loading and unloading. */
#include <linux/module.h>

#include "device/device.h"
#include "fault.h"
#include "probes/arming.h"
#include "probes/consumers/consumers.h"
#include "probes/kernel/symbols.h"
#include "probes/kvm/catalog.h"
#include "probes/kvm/identity.h"
#include "probes/kvm/locks.h"
#include "probes/kvm/providers.h"
#include "probes/lttng/armed.h"
#include "statedump/statedump.h"

static int lkvm_show_halts(char *page, const struct kernel_param *parameter)
{
	const struct lkvm_enum_map *halts;
	unsigned int i;
	int used = 0;

	mutex_lock(&lkvm_catalog_mutex);
	halts = lkvm_enum_set_find(&lkvm_catalog.tables, SCHEMA_TABLE_HALTS);
	for (i = 0; halts && i < halts->nr_rows; i++)
		used += scnprintf(page + used, PAGE_SIZE - used, "%s%llu", i ? "," : "",
				  halts->rows[i].id);
	mutex_unlock(&lkvm_catalog_mutex);
	return used + scnprintf(page + used, PAGE_SIZE - used, "\n");
}

static int lkvm_refuse_to_set(const char *value, const struct kernel_param *parameter)
{
	return -EPERM;
}

static const struct kernel_param_ops lkvm_halts_ops = { .get = lkvm_show_halts,
							.set = lkvm_refuse_to_set };
module_param_cb(halt_reasons, &lkvm_halts_ops, NULL, 0444);
MODULE_PARM_DESC(halt_reasons, "read-only: the values of `reason` that are halts on this host");

/*
 * `kvm` is live and pinned, or NULL if it is built in. If KVM loads while we do, both the notifier
 * and our init can call this for it.
 */
static void lkvm_kvm_loaded(struct module *kvm)
{
	bool is_first;
	int error;

	mutex_lock(&lkvm_catalog_mutex);
	is_first = !lkvm_catalog_is_built();
	error = is_first ? lkvm_catalog_build(kvm, lkvm_consumers_event_types()) : 0;
	if (error) {
		pr_err("can't describe KVM's events (error %d), so none is offered; reload this module to try again\n",
		       error);
		mutex_unlock(&lkvm_catalog_mutex);
		return;
	}
	lkvm_arming_kvm_loaded();
	if (is_first)
		lkvm_providers_publish();
	mutex_unlock(&lkvm_catalog_mutex);
	/* This waits for the vCPUs' rows. */
	if (is_first)
		lkvm_statedump_to_all();
}

static int lkvm_on_module_change(struct notifier_block *notifier, unsigned long state, void *data)
{
	struct module *module = data;

	if (strcmp(module->name, "kvm"))
		return NOTIFY_DONE;
	if (state == MODULE_STATE_LIVE) {
		/*
		 * Do nothing if we are being unloaded. LTTng would accept our events, and then fail
		 * to pin the module that they are in.
		 */
		if (try_module_get(THIS_MODULE)) {
			lkvm_kvm_loaded(module);
			module_put(THIS_MODULE);
		}
	} else if (state == MODULE_STATE_GOING) {
		mutex_lock(&lkvm_catalog_mutex);
		lkvm_arming_kvm_unloading();
		mutex_unlock(&lkvm_catalog_mutex);
	}
	return NOTIFY_OK;
}

/*
 * It must run before ftrace's notifier, of priority 1. That one frees KVM's event files, which
 * arming may still be using.
 */
static struct notifier_block lkvm_module_notifier = { .notifier_call = lkvm_on_module_change,
						      .priority = 2 };

/* LTTng checks no ABI when a probe registers, and its structures change between releases. */
static int __init lkvm_check_lttng_version(void)
{
	struct module *tracer = lkvm_module_get("lttng_tracer");
	const char *version = tracer && tracer->version ? tracer->version : "unknown";
	bool matches = !strcmp(version, LKVM_COMPAT_LTTNG_VERSION);

	if (!matches)
		pr_err("built for LTTng %s, but the loaded LTTng is version %s. Rebuild this module: \"make modules install\", or \"dpkg-reconfigure lttng-kvm-dkms\"\n",
		       LKVM_COMPAT_LTTNG_VERSION, version);
	module_put(tracer);
	return matches ? 0 : -EINVAL;
}

static void __init lkvm_look_for_kvm(void)
{
	struct module *kvm = IS_BUILTIN(CONFIG_KVM) ? NULL : lkvm_module_get("kvm");

	if (kvm || IS_BUILTIN(CONFIG_KVM))
		lkvm_kvm_loaded(kvm);
	else
		pr_info("KVM isn't loaded; its events will be offered when it is\n");
	module_put(kvm);
}

static int __init lkvm_init(void)
{
	int error = lkvm_arming_check_parameters() ?: lkvm_check_lttng_version();

	if (error)
		return error;
	lkvm_identity_init();
	error = lkvm_providers_init();
	if (error)
		return error;
	error = lkvm_proxy_init();
	if (error)
		goto exit_provider;
	error = lkvm_gap_init(SCHEMA_EVENT_GAP);
	if (error)
		goto exit_proxy;
	error = lkvm_armed_init(SCHEMA_EVENT_ARMED);
	if (error)
		goto exit_gap;
	error = lkvm_consumers_init();
	if (error)
		goto exit_armed;
	error = lkvm_statedump_init();
	if (error)
		goto exit_consumers;
	error = lkvm_device_init();
	if (error)
		goto exit_statedump;
	error = lkvm_arming_init();
	if (error)
		goto exit_device;
	/* The last step that may fail: once KVM is seen, LTTng can hold our events. */
	error = lkvm_fallible(-ENOMEM, register_module_notifier(&lkvm_module_notifier));
	if (error)
		goto exit_arming;
	lkvm_device_register();
	lkvm_look_for_kvm();
	return 0;

exit_arming:
	lkvm_arming_exit();
exit_device:
	lkvm_device_exit();
exit_statedump:
	lkvm_statedump_exit();
exit_consumers:
	lkvm_consumers_exit();
exit_armed:
	lkvm_armed_exit();
exit_gap:
	lkvm_gap_exit();
exit_proxy:
	lkvm_proxy_exit();
exit_provider:
	lkvm_providers_exit();
	return error;
}

static void __exit lkvm_exit(void)
{
	/* Before anything that can wait: LTTng must not take an event from now on. */
	lkvm_providers_exit();
	lkvm_device_unregister();
	/*
	 * Disarm before removing the notifier. Disarming unpins KVM, which can then be unloaded at
	 * once; the notifier makes that unload wait until we have finished with KVM's events.
	 */
	lkvm_arming_exit();
	unregister_module_notifier(&lkvm_module_notifier);
	lkvm_device_exit();
	lkvm_statedump_exit();
	mutex_lock(&lkvm_catalog_mutex);
	lkvm_catalog_destroy();
	mutex_unlock(&lkvm_catalog_mutex);
	lkvm_consumers_exit();
	lkvm_armed_exit();
	lkvm_gap_exit();
	lkvm_proxy_exit();
}

module_init(lkvm_init);
module_exit(lkvm_exit);

MODULE_LICENSE("GPL");
MODULE_DESCRIPTION("LTTng probes for every KVM tracepoint, with enum tables");
MODULE_VERSION(LTTNG_KVM_VERSION);
MODULE_INFO(lttng_version, LKVM_COMPAT_LTTNG_VERSION);
