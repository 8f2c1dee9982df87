/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Fields that some kernels declare and don't fill in. They hold whatever was last in perf's buffer,
 * which can be a kernel address, so they are cleared.
 */
#ifndef LTTNG_KVM_COMPAT_UNSET_H
#define LTTNG_KVM_COMPAT_UNSET_H

static const struct lkvm_compat_unset_field {
	const char *event;
	const char *field;
	/*
	 * The field that says how many elements are set. If NULL, the whole field is taken to be
	 * unset, unless the print format uses it: such a kernel does fill it in.
	 */
	const char *count;
} lkvm_compat_unset_fields[] = {
	{ "kvm_hv_synic_send_eoi", "sint" },
	{ "kvm_hv_synic_send_eoi", "ret" },
	{ "kvm_arm_set_regset", "ctrls", "len" },
	{ "kvm_arm_set_regset", "values", "len" },
};

#endif
