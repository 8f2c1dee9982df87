// SPDX-License-Identifier: GPL-2.0-only
/* x86, with VMX or SVM. The guest runs in long mode, in one identity-mapped large page. */
#include <asm/processor-flags.h>
#include <asm/svm.h>
#include <asm/vmx.h>
#include <cpuid.h>
#include <linux/kvm_para.h>

#include "guest.h"

#define PML4 0x1000UL
#define PDPT 0x2000UL
#define PAGE_DIRECTORY 0x3000UL
#define VMCB 0x5000UL
#define HOST_SAVE_AREA 0x6000UL
#define TSS_ADDRESS 0xfffbd000UL
/* Present, writable and accessed; a large page is also dirty. The CPU then never writes them. */
#define PTE_TABLE 0x23
#define PTE_LARGE 0xe3
#define EFER_LONG_MODE 0x500
#define EFER_SVME 0x1000
#define MSR_VM_HSAVE_PA 0xc0010117
#define CR0_LONG_MODE (X86_CR0_PE | X86_CR0_ET | X86_CR0_NE | X86_CR0_WP | X86_CR0_PG)
#define RFLAGS_RESERVED (1UL << 15)
#define CPUID_SVM (1u << 2)
#define MAX_CPUID_ENTRIES 256
/* KVM always intercepts this MSR, and only stores its value. */
#define MSR_MCG_STATUS 0x17a

PAYLOAD void guest_cpuid(void)
{
	uint32_t leaf = 0, subleaf = 0;

	asm volatile("cpuid" : "+a"(leaf), "+c"(subleaf) : : "rbx", "rdx");
}

PAYLOAD void guest_port_read(uintptr_t mmio)
{
	(void)mmio;
	asm volatile("inl %w0, %%eax" : : "d"(PORT) : "rax");
}

PAYLOAD void guest_port_write(uintptr_t mmio, uint32_t value)
{
	(void)mmio;
	asm volatile("outl %0, %w1" : : "a"(value), "d"(PORT));
}

PAYLOAD void guest_mmio_read(uintptr_t address)
{
	asm volatile(LABEL(mmio_read_instruction) "movl (%0), %%eax" : : "r"(address) : "rax");
}

PAYLOAD void guest_mmio_write(uintptr_t address, uint32_t value)
{
	asm volatile(LABEL(mmio_write_instruction) "movl %1, (%0)" : : "r"(address), "r"(value));
}

PAYLOAD void guest_msr_read(void)
{
	asm volatile("rdmsr" : : "c"(MSR_MCG_STATUS) : "rax", "rdx");
}

PAYLOAD void guest_msr_write(void)
{
	asm volatile("wrmsr" : : "c"(MSR_MCG_STATUS), "a"(0), "d"(0));
}

PAYLOAD void guest_halt(void)
{
	asm volatile("hlt");
}

PAYLOAD void guest_suspend(void)
{
}

/* A processor need not trap it, so it has no count among the exits. */
PAYLOAD void guest_false_halt(void)
{
	asm volatile("pause");
}

/* The nested guest's whole program. It never gets past it, so each VMRUN gives one exit. */
extern const char nested_instruction[];

PAYLOAD void guest_nested(void)
{
	asm volatile("vmrun\njmp 1f\n" LABEL(nested_instruction) "cpuid\n1:" : : "a"(VMCB));
}

/* arch_vm_init() writes the vendor's instruction here. KVM would too, but with another exit. */
extern const char hypercall_instruction[];

PAYLOAD void guest_hypercall(void)
{
	uint64_t number = KVM_HC_VAPIC_POLL_IRQ;

	asm volatile(LABEL(hypercall_instruction) "vmcall" : "+a"(number));
}

PAYLOAD uint64_t guest_counter(void)
{
	return __builtin_ia32_rdtsc();
}

static const struct isa svm = {
	.name = "svm",
	.halt_stat = "halt_exits",
	.has_ports = true,
	.reason[OP_CPUID] = { "cpuid", SVM_EXIT_CPUID },
	.reason[OP_PORT_READ] = { "io", SVM_EXIT_IOIO },
	.reason[OP_PORT_WRITE] = { "io", SVM_EXIT_IOIO },
	.reason[OP_MSR_READ] = { "msr", SVM_EXIT_MSR },
	.reason[OP_MSR_WRITE] = { "msr", SVM_EXIT_MSR },
	.reason[OP_NESTED] = { "cpuid", SVM_EXIT_CPUID },
	.reason[OP_HALT] = { "hlt", SVM_EXIT_HLT },
	.reason[OP_HYPERCALL] = { "hypercall", SVM_EXIT_VMMCALL },
};

static const struct isa vmx = {
	.name = "vmx",
	.halt_stat = "halt_exits",
	.has_ports = true,
	.reason[OP_CPUID] = { "CPUID", EXIT_REASON_CPUID },
	.reason[OP_PORT_READ] = { "IO_INSTRUCTION", EXIT_REASON_IO_INSTRUCTION },
	.reason[OP_PORT_WRITE] = { "IO_INSTRUCTION", EXIT_REASON_IO_INSTRUCTION },
	.reason[OP_MSR_READ] = { "MSR_READ", EXIT_REASON_MSR_READ },
	.reason[OP_MSR_WRITE] = { "MSR_WRITE", EXIT_REASON_MSR_WRITE },
	.reason[OP_HALT] = { "HLT", EXIT_REASON_HLT },
	.reason[OP_HYPERCALL] = { "VMCALL", EXIT_REASON_VMCALL },
};

const struct isa *arch_isa(void)
{
	unsigned int eax, ebx, ecx, edx;

	__cpuid(0x80000001, eax, ebx, ecx, edx);
	return ecx & CPUID_SVM ? &svm : &vmx;
}

void arch_vm_init(struct vm *vm)
{
	*(uint64_t *)(vm->ram + PML4) = PDPT | PTE_TABLE;
	*(uint64_t *)(vm->ram + PDPT) = PAGE_DIRECTORY | PTE_TABLE;
	*(uint64_t *)(vm->ram + PAGE_DIRECTORY) = PTE_LARGE;
	if (arch_isa() == &svm)
		vm->ram[guest_address(hypercall_instruction) + 2] = (char)0xd9; /* vmmcall */
	KVM(vm->fd, KVM_SET_TSS_ADDR, TSS_ADDRESS);
	if (options.halt_us || options.devices)
		KVM(vm->fd, KVM_CREATE_IRQCHIP, 0);
	if (options.devices) {
		struct kvm_pit_config pit = { .flags = KVM_PIT_SPEAKER_DUMMY };
		struct kvm_enable_cap exits = { .cap = KVM_CAP_X86_DISABLE_EXITS,
						.args = { KVM_X86_DISABLE_EXITS_CSTATE } };

		KVM(vm->fd, KVM_CREATE_PIT2, &pit);
		KVM(vm->fd, KVM_ENABLE_CAP, &exits);
	}
}

static void set_cpuid(struct vcpu *vcpu, int kvm)
{
	static union {
		struct kvm_cpuid2 cpuid;
		char space[sizeof(struct kvm_cpuid2) +
			   MAX_CPUID_ENTRIES * sizeof(struct kvm_cpuid_entry2)];
	} supported;

	if (!supported.cpuid.nent) {
		supported.cpuid.nent = MAX_CPUID_ENTRIES;
		KVM(kvm, KVM_GET_SUPPORTED_CPUID, &supported);
	}
	KVM(vcpu->fd, KVM_SET_CPUID2, &supported);
}

/* The offsets are those of the VMCB in AMD's manual. The nested guest shares its host's memory. */
static void prepare_nested(struct vcpu *vcpu)
{
	const struct {
		unsigned int offset;
		uint64_t value;
	} fields[] = {
		{ 0x008, 1UL << (32 + 18) }, /* intercept CPUID */
		{ 0x010, 1 }, /* intercept VMRUN */
		{ 0x058, 1 }, /* ASID */
		{ 0x410, 0xffffffff0a9b0008 }, /* CS */
		{ 0x420, 0xffffffff0c930010 }, /* SS */
		{ 0x4d0, EFER_LONG_MODE | EFER_SVME },
		{ 0x548, X86_CR4_PAE },
		{ 0x550, PML4 },
		{ 0x558, CR0_LONG_MODE },
		{ 0x570, X86_EFLAGS_FIXED },
		{ 0x578, guest_address(nested_instruction) },
	};
	static union {
		struct kvm_msrs msrs;
		char space[sizeof(struct kvm_msrs) + sizeof(struct kvm_msr_entry)];
	} one;

	for (size_t i = 0; i < sizeof(fields) / sizeof(*fields); i++)
		*(uint64_t *)(vcpu->vm->ram + VMCB + fields[i].offset) = fields[i].value;
	one.msrs.nmsrs = 1;
	one.msrs.entries[0] = (struct kvm_msr_entry){ MSR_VM_HSAVE_PA, 0, HOST_SAVE_AREA };
	KVM(vcpu->fd, KVM_SET_MSRS, &one);
}

void arch_vcpu_init(struct vcpu *vcpu, int kvm)
{
	struct kvm_segment flat = { .limit = ~0u, .present = 1, .s = 1, .g = 1 };
	struct kvm_regs regs = {
		.rip = guest_address(guest_main),
		.rsp = vcpu->mailbox_address + GUEST_PAGE - 8,
		.rdi = vcpu->mailbox_address,
		.rsi = vcpu->mmio_address,
		/* None is injected, but Bochs masks the host's interrupts along with the guest's.
		 */
		.rflags = X86_EFLAGS_FIXED | X86_EFLAGS_IF,
	};
	struct kvm_sregs sregs;

	set_cpuid(vcpu, kvm);
	KVM(vcpu->fd, KVM_GET_SREGS, &sregs);
	sregs.cr0 = CR0_LONG_MODE;
	sregs.cr3 = PML4;
	sregs.cr4 = X86_CR4_PAE;
	sregs.efer = EFER_LONG_MODE | (options.wanted[OP_NESTED] ? EFER_SVME : 0);
	sregs.cs = flat;
	sregs.cs.selector = 8;
	sregs.cs.type = 11;
	sregs.cs.l = 1;
	flat.selector = 16;
	flat.type = 3;
	flat.db = 1;
	sregs.ds = sregs.es = sregs.fs = sregs.gs = sregs.ss = flat;
	KVM(vcpu->fd, KVM_SET_SREGS, &sregs);
	if (options.wanted[OP_NESTED])
		prepare_nested(vcpu);
	KVM(vcpu->fd, KVM_SET_REGS, &regs);
	/* With a local APIC in the kernel, all vCPUs but the first wait to be started. */
	arch_end_halt(vcpu);
}

void arch_end_halt(struct vcpu *vcpu)
{
	struct kvm_mp_state state = { KVM_MP_STATE_RUNNABLE };

	KVM(vcpu->fd, KVM_SET_MP_STATE, &state);
}

void arch_spoil_state(struct vcpu *vcpu)
{
	struct kvm_regs regs;

	KVM(vcpu->fd, KVM_GET_REGS, &regs);
	regs.rflags |= RFLAGS_RESERVED;
	KVM(vcpu->fd, KVM_SET_REGS, &regs);
}

/* Without `unrestricted_guest`, KVM emulates a guest whose FS is no data segment. */
void arch_toggle_emulation(struct vcpu *vcpu)
{
	struct kvm_sregs sregs;

	KVM(vcpu->fd, KVM_GET_SREGS, &sregs);
	sregs.fs.s = !sregs.fs.s;
	KVM(vcpu->fd, KVM_SET_SREGS, &sregs);
}

uint64_t arch_tsc_offset(struct vcpu *vcpu)
{
	uint64_t offset = 0;
	struct kvm_device_attr attr = { 0, KVM_VCPU_TSC_CTRL, KVM_VCPU_TSC_OFFSET,
					(uintptr_t)&offset };

	KVM(vcpu->fd, KVM_GET_DEVICE_ATTR, &attr);
	return offset;
}

void arch_set_tsc_offset(struct vcpu *vcpu, uint64_t offset)
{
	struct kvm_device_attr attr = { 0, KVM_VCPU_TSC_CTRL, KVM_VCPU_TSC_OFFSET,
					(uintptr_t)&offset };

	KVM(vcpu->fd, KVM_SET_DEVICE_ATTR, &attr);
}
