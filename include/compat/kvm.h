/* SPDX-License-Identifier: GPL-2.0-only */
/* Differences between kernels in KVM's structures. */
#ifndef LTTNG_KVM_COMPAT_KVM_H
#define LTTNG_KVM_COMPAT_KVM_H

#include <linux/kvm_host.h>

/* The thread that last ran `vcpu`, or 0. Called under RCU, which Linux 6.13 replaced by a lock. */
static inline pid_t compat_vcpu_tid(struct kvm_vcpu *vcpu)
{
#ifdef HAVE_VCPU_PID_LOCK
	pid_t tid;

	read_lock(&vcpu->pid_lock);
	tid = pid_nr(vcpu->pid);
	read_unlock(&vcpu->pid_lock);
	return tid;
#else
	return pid_nr(rcu_dereference(vcpu->pid));
#endif
}

#ifdef CONFIG_X86
/* Linux 7.2 took RIP out of the array of registers. */
#ifdef HAVE_VCPU_REGS_RIP
#define COMPAT_REG_RIP VCPU_REGS_RIP
#define compat_cached_rip(vcpu) ((vcpu)->arch.regs[VCPU_REGS_RIP])
#else
#define COMPAT_REG_RIP VCPU_REG_RIP
#define compat_cached_rip(vcpu) ((vcpu)->arch.rip)
#endif

/* By Linux 7.3 a page's role has CR4.SMEP itself. */
#ifdef HAVE_SMEP_ANDNOT_WP
#define compat_smep_role_part(add) add(smep_andnot_wp)
#else
#define compat_smep_role_part(add) add(cr4_smep)
#endif
#endif

#ifdef CONFIG_ARM64
/* Linux 6.3 moved the virtual counter's offset from the vCPU to the VM. */
#ifdef HAVE_VM_TIMER_DATA
#define compat_counter_offset(vcpu) ((vcpu)->kvm->arch.timer_data.voffset)
#else
#define compat_counter_offset(vcpu) __vcpu_sys_reg(vcpu, CNTVOFF_EL2)
#endif
#endif

#endif
