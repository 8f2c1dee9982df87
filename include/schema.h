/* SPDX-License-Identifier: GPL-2.0-only */
/* Names that the module writes and the analyzer reads. docs/schema.md explains them. */
#ifndef LTTNG_KVM_SCHEMA_H
#define LTTNG_KVM_SCHEMA_H

#define SCHEMA_VERSION 1

#define SCHEMA_TABLES_CHANNEL "enum_tables"

#define SCHEMA_EVENT_HOST "kvm_statedump_host"
#define SCHEMA_EVENT_ENUM "kvm_statedump_enum"
#define SCHEMA_EVENT_ENUM_FIELD "kvm_statedump_enum_field"
#define SCHEMA_EVENT_VCPU "kvm_statedump_vcpu"
#define SCHEMA_EVENT_CLOCK "kvm_statedump_clock"
#define SCHEMA_EVENT_GAP "kvm_statedump_gap"
#define SCHEMA_EVENT_SPAN "vmexit_span"

#define SCHEMA_FIELD_VM_PID "vm_pid"
#define SCHEMA_FIELD_VM_TID "vm_tid"
#define SCHEMA_FIELD_VCPU_ID "vcpu_id"
#define SCHEMA_FIELD_REASON "reason"

#define SCHEMA_TABLE_VMX "vmx_kvm_exit"
#define SCHEMA_TABLE_SVM "svm_kvm_exit"
#define SCHEMA_TABLE_ARM64_EXIT "arm64_kvm_exit"
#define SCHEMA_TABLE_ARM64_TRAP "arm64_kvm_trap"
#define SCHEMA_TABLE_RISCV "riscv_kvm_exit"
/* The values of `reason` with which a guest on this host waits for an interrupt. */
#define SCHEMA_TABLE_HALTS "kvm_halt_reason"

/* `cpu` of a gap that concerns every CPU. */
#define SCHEMA_GAP_ALL_CPUS (-1)
/* `vcpu_id` where the vCPU can't be found. */
#define SCHEMA_VCPU_UNKNOWN 0xffffffffu

#endif
