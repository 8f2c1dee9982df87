# SPDX-License-Identifier: GPL-2.0-only
"""Whose an exit is, and what it really was."""

import pytest

from tracegen import Trace
from tracegen.schema import HALT, NESTED

from .tool import CPUID, IO, by_name, document, pick, rows, run, summary

US = 1000
WFX, HVC, VIRTUAL_INSTRUCTION, VMGEXIT = 1, 0x16, 22, 0x403


def halts_and_work(path):
    return {row["halt"]: row["count"] for row in rows("report", path)}


def test_a_thread_that_turns_to_another_vcpu_fakes_no_long_exit(case, reader):
    [row] = rows("report", case("vcpu-changes-thread"), reader=reader)
    assert pick(row, "count max_ns") == (3, 10 * US)


def test_schema_1_cannot_tell_a_pool_of_threads_from_two_vms(case, reader):
    report = document("report", case("vcpu-thread-pool"), reader=reader)
    assert [pick(row, "count timed") for row in report["rows"]] == [(6, 0)]
    assert "took turns on one vCPU or ran different VMs" in report["warnings"][0]


def test_schema_2_follows_a_vcpu_from_thread_to_thread(path, reader):
    with Trace(path, schema=2) as trace:
        for turn in range(6):
            vcpu = trace.vcpu(tid=101 + turn % 2)
            vcpu.entry((1000 * turn + 1) * US)
            vcpu.exit((1000 * turn + 51) * US, IO)
    report = document("report", path, "--by", "vcpu", reader=reader)
    assert [pick(row, "count timed min_ns max_ns") for row in report["rows"]] \
        == [(6, 5, 950 * US, 950 * US)]
    assert report["warnings"] == []


def test_two_vms_of_one_process_are_apart(path):
    with Trace(path, schema=2) as trace:
        trace.vcpu(vm_id=7).exit(10, CPUID)
        trace.vcpu(vm_id=8).handled(20, CPUID, 5)
        trace.vcpu(vm_id=7).entry(110)
    assert [pick(row, "pid vm_id total_ns") for row in rows("report", path, "--by", "vm")] \
        == [(100, 7, 100), (100, 8, 5)]


def test_vmms_in_pid_namespaces_have_the_hosts_pids(case, reader):
    found = rows("report", case("pid-namespace"), "--by", "vm", reader=reader)
    assert [pick(row, "pid count timed") for row in found] == [(5000, 100, 100), (6000, 100, 100)]


def test_an_old_stock_probe_has_the_vcpus_id_in_its_entry(case, reader):
    found = rows("report", case("old-stock-vcpu-id"), "--vcpu", 1, reader=reader)
    assert [row["count"] for row in found] == [1]


def test_a_nested_guests_exits_have_their_own_row(case, reader):
    trace = case("nested-guest")
    assert {row["nested"]: row["count"] for row in rows("report", trace, reader=reader)
            if row["name"] == "CPUID"} == {False: 10, True: 30}
    assert "CPUID (nested)" in run("report", trace, reader=reader).stdout


def test_a_spans_flag_tells_a_nested_exit(path):
    with Trace(path, schema=2) as trace:
        for n, flags in enumerate([0, NESTED, NESTED]):
            trace.vcpu().span(100 * n + 1, CPUID, 5, exit_flags=flags)
    assert {row["nested"]: row["count"] for row in rows("report", path)} == {False: 1, True: 2}


def test_spinning_on_wfe_is_work(case, reader):
    trace = case("arm64-wfe")
    assert pick(by_name(trace, reader=reader)["WFx"], "count halt") == (1000, False)
    assert "nothing to do" not in run("report", trace, reader=reader).stdout


def test_pscis_cpu_suspend_is_a_halt(path):
    with Trace(path, "arm64") as trace:
        trace.declare("_hvc_arm64", "u64 vcpu_pc, u64 r0, u64 imm, s32 vm_pid, s32 vm_tid")
        # CPU_SUSPEND in its two widths, and PSCI_VERSION.
        for n, call in enumerate([0x84000001, 0xc4000001, 0x84000000]):
            trace.vcpu().handled(100 * n + 1, HVC, 50)
            trace.vcpu().emit(100 * n + 2, "_hvc_arm64", r0=call)
    assert halts_and_work(path) == {True: 2, False: 1}


def test_riscvs_csr_accesses_are_no_halts(path):
    with Trace(path, "riscv") as trace:
        trace.declare("_exit", "u64 sepc, u64 scause, u64 stval, u32 vcpu_id, enum reason,"
                               "s32 vm_pid, s32 vm_tid")
        # wfi, and twice csrr a0, cycle.
        for n, instruction in enumerate([0x10500073, 0xc0002573, 0xc0002573]):
            trace.vcpu().exit(100 * n + 1, VIRTUAL_INSTRUCTION, stval=instruction)
            trace.vcpu().entry(100 * n + 9)
    assert halts_and_work(path) == {True: 1, False: 2}


@pytest.mark.parametrize("isa, reason", [("arm64", WFX), ("arm64", HVC),
                                         ("riscv", VIRTUAL_INSTRUCTION)])
def test_a_spans_flag_tells_a_halt(path, isa, reason):
    with Trace(path, isa, schema=2) as trace:
        for n, flags in enumerate([HALT, 0, 0]):
            trace.vcpu().span(100 * n + 1, reason, 5, exit_flags=flags)
    assert halts_and_work(path) == {True: 1, False: 2}
    assert document("report", path)["warnings"] == []


@pytest.mark.parametrize("record", ["handled", "span"])
@pytest.mark.parametrize("recorded", [True, False])
def test_a_protected_guests_exits_show_their_real_reason(path, record, recorded):
    with Trace(path, schema=2) as trace:
        trace.row("svm_kvm_exit", VMGEXIT, "vmgexit")
        for n, real in enumerate([CPUID, CPUID, IO]):
            getattr(trace.vcpu(), record)(100 * n + 1, VMGEXIT, 9, rip=0)
            if recorded:
                trace.declare("_vmgexit_enter", "u32 vcpu_id, u64 exit_reason, s32 vm_pid,"
                                                "s32 vm_tid")
                trace.vcpu().emit(100 * n + 2, "_vmgexit_enter", exit_reason=real)
    assert summary(path) == ({"cpuid": (2, 2, 18), "io": (1, 1, 9)} if recorded
                             else {"vmgexit": (3, 3, 27)})
    assert ("kvm_x86_vmgexit_enter was not recorded" in run("report", path).stderr) != recorded
