// SPDX-License-Identifier: GPL-2.0-only
/*
 * hide [-n] ID COMMAND...: runs a command while a BPF program hides this tracepoint from perf. With
 * -n the program hides nothing.
 */
#include <err.h>
#include <linux/bpf.h>
#include <linux/perf_event.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	static struct bpf_insn instructions[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_0 },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	static union bpf_attr load;
	struct perf_event_attr attr = { .type = PERF_TYPE_TRACEPOINT, .size = sizeof(attr) };
	long program, counter;

	if (argc > 1 && !strcmp(argv[1], "-n")) {
		instructions[0].imm = 1;
		argc--;
		argv++;
	}
	if (argc < 3)
		errx(EXIT_FAILURE, "usage: hide [-n] ID COMMAND...");
	load.prog_type = BPF_PROG_TYPE_TRACEPOINT;
	load.insns = (uintptr_t)instructions;
	load.insn_cnt = sizeof(instructions) / sizeof(instructions[0]);
	load.license = (uintptr_t) "GPL";
	attr.config = strtoull(argv[1], NULL, 10);

	program = syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof(load));
	counter = syscall(SYS_perf_event_open, &attr, -1, 0, -1, 0);
	if (program < 0 || counter < 0 || ioctl((int)counter, PERF_EVENT_IOC_SET_BPF, program))
		err(EXIT_FAILURE, "can't attach the program");
	execvp(argv[2], argv + 2);
	err(EXIT_FAILURE, "%s", argv[2]);
}
