# SPDX-License-Identifier: GPL-2.0-only
"""Faults that other KVM tracers' readers have had."""

import pytest

from tracegen import Trace

from .tool import CPUID, HLT, IO, SECOND, by_name, document, pick, rows, run, summary

BOTH_PROBES = pytest.mark.parametrize("stock", [False, True], ids=["ours", "stock"])


def needs_names(path, stock):
    if stock and "built without x86 headers" in run("report", path).stderr:
        pytest.skip("this build machine has no x86 kernel headers")


def write_exits(path, isa, reasons, **options):
    with Trace(path, isa, contexts=options.get("stock", False), **options) as trace:
        for n, raw in enumerate(reasons):
            trace.vcpu().exit(100 * n + 1, raw & 0xffff if isa == "vmx" else raw, exit_reason=raw)
    needs_names(path, options.get("stock"))


@BOTH_PROBES
def test_flag_bits_in_a_vmx_reason(path, stock, reader):
    write_exits(path, "vmx", [0x80000021, 0x08000030], stock=stock)
    assert set(summary(path, reader=reader)) == {"INVALID_STATE", "EPT_VIOLATION"}
    printed = run("print", path, reader=reader).stdout
    assert "(INVALID_STATE, flags=FAILED_VMENTRY)" in printed
    assert "(EPT_VIOLATION, flags=0x8000000)" in printed


@BOTH_PROBES
@pytest.mark.parametrize("isa, names", [
    ("svm", {0x80000001: "vmgexit_mmio_read"}),
    ("svm", {0xffffffff: "invalid_guest_state", 0x999: "0x999"}),
    ("svm", {20: "write_cr4", 114: "cpuid"}),
    ("svm", {0x998: "0x998", 0x999: "0x999"}),
    ("vmx", {74: "BUS_LOCK", 75: "NOTIFY"}),
], ids=["svm-is-not-masked", "minus-one", "own-vendor", "unknown-codes", "new-codes"])
def test_names(path, stock, isa, names):
    write_exits(path, isa, names, stock=stock)
    assert {row["id"]: row["name"] for row in rows("report", path)} == names
    printed = run("print", path).stdout
    for code, name in names.items():
        assert f"exit_reason={code}{'' if name[0] == '0' else f' ({name})'} guest_rip" in printed


@BOTH_PROBES
def test_minus_one_in_64_bits(path, stock):
    with Trace(path, stock=stock, contexts=True) as trace:
        trace.declare("_exit", "u64 exit_reason, u32 isa" + ("" if stock else ", enum reason"))
        trace.vcpu().exit(1, 0xffffffff, exit_reason=2**64 - 1)
    needs_names(path, stock)
    assert list(summary(path)) == ["invalid_guest_state"]
    assert f"exit_reason={2**64 - 1} (invalid_guest_state)" in run("print", path).stdout


def test_riscv_interrupts_are_not_exceptions(path):
    with Trace(path, "riscv") as trace:
        trace.row("riscv_kvm_exit", 5, "EXC_LOAD_ACCESS")
        trace.row("riscv_kvm_exit", 2**63 + 5, "IRQ_S_TIMER")
        trace.rule("_exit", "scause", "riscv_kvm_exit", mask=2**64 - 1)
        for time, (reason, cause) in enumerate([(5, 5), (0x80000005, 2**63 + 5), (10, 10)]):
            trace.vcpu().exit(time + 1, reason, scause=cause)
    assert set(summary(path)) == {"EXC_LOAD_ACCESS", "IRQ_S_TIMER", "EXC_SUPERVISOR_SYSCALL"}
    printed = run("print", path).stdout
    assert "scause=5 (EXC_LOAD_ACCESS)" in printed
    assert f"scause={2**63 + 5} (IRQ_S_TIMER)" in printed


def test_arm64_stale_trap_class(path):
    with Trace(path, "arm64") as trace:
        trace.row("arm64_kvm_trap", 0x24, "DABT_LOW")
        trace.rule("_exit", "esr_ec", "arm64_kvm_trap", when_field="ret", when_value=2)
        trace.vcpu().exit(1, 0x80000000, ret=0, esr_ec=0x24)
    assert list(summary(path)) == ["IRQ"]
    assert "ret=0 esr_ec=36 vcpu_pc" in run("print", path).stdout


@pytest.mark.parametrize("isa", ["vmx", "svm", "arm64", "riscv"])
def test_guest_time_is_not_exit_time(path, isa, reader):
    with Trace(path, isa) as trace:
        trace.vcpu().entry(0)
        trace.vcpu().handled(1000, 10, 6)
    assert list(summary(path, reader=reader).values()) == [(1, 1, 6)]


def test_an_exit_with_no_entry_after_it(path):
    with Trace(path) as trace:
        trace.vcpu().entry(1)
        trace.vcpu().exit(100, CPUID)
        trace.vcpu().handled(200, CPUID, 9)
    assert summary(path) == {"cpuid": (2, 1, 9)}


def test_an_entry_with_no_exit_before_it(path):
    with Trace(path) as trace:
        trace.vcpu().handled(100, CPUID, 9)
        trace.vcpu().entry(500)
    assert summary(path) == {"cpuid": (1, 1, 9)}
    assert document("report", path)["unseen"] == 1
    assert "Unseen exits: 1." in run("report", path).stdout


def test_a_port_read_is_timed_from_its_exit(path):
    with Trace(path) as trace:
        trace.vcpu().handled(100, IO, 900)
        trace.vcpu().emit(990, "_pio", rw=0, port=0x3f8)
    assert summary(path, "--event", "ioport") == {"0x3f8 read": (1, 1, 900)}


@pytest.mark.parametrize("kind", ["events", "packets"])
@pytest.mark.parametrize("cpu", [0, 1], ids=["same-cpu", "other-cpu"])
def test_loss_is_not_latency(path, kind, cpu, reader):
    with Trace(path) as trace:
        trace.vcpu().handled(100, CPUID, 3)
        trace.vcpu().handled(200, CPUID, 5 * SECOND + 100)
        trace.cut(210, 5 * SECOND + 210, cpu=cpu, **{kind: 7})
        trace.vcpu().handled(6 * SECOND, CPUID, 4)
    assert summary(path, reader=reader) == {"cpuid": (3, 2, 7)}
    assert rows("slowest", path, reader=reader)[0]["duration_ns"] == 4
    lost = document("report", path, reader=reader)["lost"]
    assert (lost[kind], lost["events"] + lost["packets"]) == (7, 7)
    [stretch] = lost["ranges"]
    assert stretch["end_ns"] - stretch["begin_ns"] == 5 * SECOND


@pytest.mark.parametrize("other_pid", [100, 200], ids=["one-process", "two-processes"])
def test_vms_are_not_merged(path, other_pid):
    with Trace(path) as trace:
        trace.vcpu(100, 101).handled(10, CPUID, 100)
        trace.vcpu(other_pid, 201).handled(20, CPUID, 7)
    assert [pick(row, "pid vcpu tid total_ns") for row in rows("report", path, "--by", "vcpu")] \
        == [(100, 0, 101, 100), (other_pid, 0, 201, 7)]


def test_a_protected_guests_address_is_unavailable(path):
    with Trace(path) as trace:
        trace.vcpu().handled(10, CPUID, 5, rip=0)
    assert rows("slowest", path)[0]["guest_rip"] is None
    assert "guest address unavailable" in run("slowest", path).stdout
    assert "guest_rip=0x0 (unavailable)" in run("print", path).stdout


def test_halts_do_not_swamp_the_report(path):
    with Trace(path) as trace:
        vcpu = trace.vcpu()
        for n in range(40000):
            slept = n % 4 == 0
            halted = 5000 if slept else 300
            vcpu.handled(n * 10000, HLT, halted + 50)
            vcpu.emit(n * 10000 + 20 + halted, "_vcpu_wakeup", ns=halted, waited=slept)
        vcpu.handled(SECOND, CPUID, 9)
    found = by_name(path)
    assert pick(found["hlt"], "halt polling_ns asleep_ns handling_ns") \
        == (True, 30000 * 300, 10000 * 5000, 40000 * 50)
    assert found["cpuid"]["time_percent"] == 100
    work, halts = run("report", path).stdout.split("Halts")
    assert "cpuid" in work and "hlt" not in work
    assert all(word in halts for word in ("hlt", "POLLING", "ASLEEP", "HANDLING"))


def test_exits_are_named_without_tables(path, reader):
    with Trace(path, tables=False) as trace:
        trace.vcpu().handled(10, CPUID, 5)
        trace.vcpu().handled(20, HLT, 5)
    assert {name: row["halt"] for name, row in by_name(path, reader=reader).items()} \
        == {"cpuid": False, "hlt": True}
