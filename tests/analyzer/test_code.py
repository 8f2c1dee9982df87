# SPDX-License-Identifier: GPL-2.0-only
"""`report --event code`: by address, by mode and by the guest's process."""

import csv
import json
import random
from collections import Counter

import pytest

from tracegen import Trace
from tracegen.schema import ISAS, NESTED
from tracegen.symbols import TEXT

from .tool import CPUID, FIXTURES, HLT, IO, MSR, NPF, by_name, pick, rows, run

MS = 1_000_000
PROGRAM = 0x401644


def code(*arguments, **options):
    return rows("report", "--event", "code", *arguments, **options)


def table(keys, *arguments):
    return [pick(row, keys) for row in code(*arguments)]


@pytest.mark.parametrize("schema", [1, 2])
@pytest.mark.parametrize("spans", [False, True])
@pytest.mark.parametrize("isa", ISAS)
def test_rows_are_addresses_with_their_mode_and_halts_apart(path, isa, spans, schema):
    halt = ISAS[isa].halt
    work = max(ISAS[isa].reasons)
    with Trace(path, isa, schema=schema) as trace:
        vcpu = trace.vcpu()
        for n, (reason, rip) in enumerate([(work, TEXT)] * 3 + [(work, PROGRAM)] * 2
                                          + [(halt, TEXT), (work, 0)]):
            (vcpu.span if spans else vcpu.handled)(1000 + 100 * n, reason, 10 + n, rip)
    names = ISAS[isa].reasons
    assert table("name id mode reason halt count total_ns", path) == [
        (hex(TEXT), TEXT, "kernel", names[work], False, 3, 33),
        ("0x401644", PROGRAM, "user", names[work], False, 2, 27),
        (hex(TEXT), TEXT, "kernel", names[halt], True, 1, 15),
        ("unavailable", None, None, names[work], False, 1, 16)]
    assert "the address of 1 exits is unavailable" in run("report", "--event=code", path).stderr


@pytest.mark.parametrize("exits, mode", [
    ([(MSR, TEXT), (CPUID, PROGRAM)], "user"),
    ([(CPUID, 0x7f1234567890)], "user"),
    ([(MSR, 0xc1001000), (CPUID, 0x8048000)], None),  # a 32-bit guest
    ([(MSR, TEXT), (IO, 0x7c00)], None),  # real mode
    ([(MSR, TEXT), (MSR, 0x7fe0000)], None),  # firmware, after a reboot
    ([(MSR, TEXT), (HLT, 0x7fe0000)], None)])
def test_a_low_address_is_a_programs_only_where_that_can_be_told(path, exits, mode):
    with Trace(path) as trace:
        for n, (reason, rip) in enumerate(exits):
            trace.vcpu().handled(1000 + 100 * n, reason, 10, rip)
    assert by_name("--event=code", path)[hex(exits[-1][1])]["mode"] == mode


def test_firmware_before_the_kernel_and_another_vms_kernel_tell_no_mode(path):
    with Trace(path) as trace:
        trace.vcpu().handled(1000, IO, 10, 0x7fe0000)
        trace.vcpu().handled(2000, MSR, 10, TEXT)
        trace.vcpu(200, 201).handled(3000, CPUID, 10, PROGRAM)
    assert dict(table("id mode", path)) == {0x7fe0000: None, TEXT: "kernel", PROGRAM: None}


@pytest.fixture
def two_vms(path):
    """The commonest reason of the two together is that of neither."""
    with Trace(path, schema=2) as trace:
        for pid, own in (100, CPUID), (200, IO):
            for n, reason in enumerate([own] * 3 + [NPF] * 2):
                vcpu = trace.vcpu(pid, pid + 1 + n % 2, n % 2)
                vcpu.handled(pid * 100 + 100 * n, reason, 7, TEXT)
        trace.vcpu().exit(30_000, CPUID, TEXT, exit_flags=NESTED)
    return path


def test_a_rows_reason_is_the_commonest_of_all_that_it_adds_up(two_vms):
    row, nested = code(two_vms)
    assert row["reason"] == "npf" and pick(nested, "nested count") == (True, 1)
    assert row["reasons"] == [{"name": "npf", "count": 4}, {"name": "cpuid", "count": 3},
                              {"name": "io", "count": 3}]


def test_groups_limits_and_formats(two_vms):
    assert table("pid reason count", two_vms, "--by=vm", "-n1") == [(100, "cpuid", 5),
                                                                    (200, "io", 5)]
    assert table("pid vcpu count", two_vms, "--by=vcpu", "-n1") == [
        (100, 0, 3), (100, 1, 2), (200, 0, 3), (200, 1, 2)]
    first = next(csv.DictReader(
        run("report", "--event=code", "--format=csv", two_vms).stdout.splitlines()))
    assert pick(first, "name mode reason count") == (hex(TEXT), "kernel", "npf", "10")
    assert [hex(TEXT), "kernel", "npf", "10"] in [
        line.split()[:4] for line in run("report", "--event=code", two_vms).stdout.splitlines()]


@pytest.mark.parametrize("spans", [False, True])
def test_counts_and_times_are_exact_among_more_addresses_than_a_report_keeps(path, spans):
    """The common addresses first come after 20,000 rare ones, and one exit takes five seconds."""
    chance, counts, times, now = random.Random(0), Counter(), Counter(), 1000
    rips = [TEXT + 16 * n for n in range(20_000)] + [TEXT + 1 + n % 50 for n in range(500)]
    with Trace(path, schema=2) as trace:
        vcpus = [trace.vcpu(), trace.vcpu(tid=102, id=1)]
        for n, rip in enumerate(rips):
            length = 5 * 10**9 if n == 20_100 else chance.randrange(3000, 9000)
            if spans:
                vcpus[n % 2].span(now, IO, length, rip, runnable_us=2)
            else:
                vcpus[n % 2].handled(now, IO, length, rip)
                vcpus[n % 2].emit(now + length - 2000, "kvm_userspace_exit", reason=2)
            counts[rip] += 1
            times[rip] += length
            now += length + 10
    found = code(path)
    shown = {row["id"]: row for row in found if row["name"] != "others"}
    assert {TEXT + 1 + n for n in range(50)} <= set(shown) and len(shown) >= 1024
    part = "preempted_ns" if spans else "vmm_ns"
    for rip, row in shown.items():
        assert pick(row, f"count total_ns {part} reason") == (counts[rip], times[rip],
                                                              2000 * counts[rip], "io")
    assert sum(row["count"] for row in found) == len(rips)
    assert sum(row["total_ns"] for row in found) == sum(times.values())
    assert "others" not in run("report", "--event=code", path).stderr


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda each: each.name)
def test_a_real_guests_mmio_is_at_the_addresses_that_it_reported(fixture):
    vcpus = json.loads((fixture / "guest.json").read_text())["vcpus"]
    found = code(fixture / "trace")
    counts = {row["id"]: row["count"] for row in found}
    assert counts[vcpus[0]["mmio"]["read_pc"]] >= sum(each["mmio"]["reads"] for each in vcpus)
    assert sum(row["count"] for row in found if row["halt"]) \
        == sum(each["counts"]["halt"] for each in vcpus)
    assert sum(row["count"] for row in found) \
        == sum(row["count"] for row in rows("report", fixture / "trace"))
    assert {row["mode"] for row in found} == {None}


def test_two_real_processes_at_one_address_are_told_apart(case):
    trace = case("cpuid-two-procs")
    found = table("name process mode reason count", trace, "--guest", f"{trace}.guest-ftrace")
    assert found[:2] == [("0x401644", "app-java", "user", "cpuid", 7370),
                         ("0x401644", "app-node", "user", "cpuid", 1265)]


@pytest.fixture
def clocked(path):
    """VM web01's TSC counts nanoseconds. Its vCPUs 0 and 4 exit at 11, 12 ... 19 ms."""
    with Trace(path) as trace:
        trace.process(100, "web01")
        trace.declare("_write_tsc_offset")
        trace.emit(1, "kvm_statedump_clock", counter=10**9 + 1, khz=10**6)
        for id in 0, 4:
            trace.emit(2, "kvm_statedump_vcpu", vm_pid=100, vm_tid=101 + id, vcpu_id=id,
                       tsc_ratio=1 << 32, tsc_shift=32)
            for ms in range(11, 20):
                trace.vcpu(tid=101 + id, id=id).handled(ms * MS, CPUID, 1000, PROGRAM)
    return path


def switch(ms, task, name, pid, cpu=0):
    return (f"{task} [{cpu:03}] d..2. {10**9 + int(ms * MS)}: sched_switch: prev_comm=x prev_pid=1 "
            f"prev_prio=120 prev_state=R ==> next_comm={name} next_pid={pid} next_prio=120\n")


def processes(trace, *lines):
    (trace.parent / "guest").write_text("".join(lines))
    return {(vcpu, process): count for vcpu, process, count in table(
        "vcpu process count", trace, "--by=vcpu", "--guest", f"web01:{trace.parent}/guest")}


def test_each_vcpu_has_its_own_processes_up_to_the_edges_of_the_trace(clocked):
    assert processes(
        clocked, switch(-5, "sh-1", "sh", 7), switch(-4, "<idle>-0", "db worker-2", 9, cpu=1),
        switch(13.5, "after-exec-7", "forgotten", 8), switch(15.5, "<...>-8", "swapper/0", 0),
        switch(90, "<idle>-0", "sh", 1), switch(91, "db worker-2-9", "sh", 2, cpu=1)
    ) == {(0, "after-exec"): 3, (0, "forgotten"): 2, (0, "<idle>"): 4, (4, "db worker-2"): 9}


def test_no_process_is_guessed_where_the_guests_events_are_missing(clocked):
    """The switch from b to c is lost, and vCPU 4 has no event."""
    assert processes(
        clocked, switch(11.5, "sh-1", "a", 2), switch(13.5, "a-2", "b", 3),
        switch(16.5, "c-4", "a", 2), switch(17.5, "a-2", "b", 3)
    ) == {(0, "a"): 3, (0, None): 6, (4, None): 9}
    assert "15 of 18 exits have no process" in run(
        "report", "--event=code", clocked, "--guest", clocked.parent / "guest").stderr


def test_a_guests_trace_without_switches_is_refused(clocked, tmp_path):
    (tmp_path / "guest").write_text(f"sh-1 [000] ..... {10**9 + 12_500_000}: mark: x\n")
    assert "has no sched_switch" in run("report", "--event=code", clocked, "--guest",
                                        tmp_path / "guest", status=1).stderr


@pytest.mark.parametrize("command", [["print"], ["export", "-o", "-"]])
def test_print_and_export_take_a_vms_name_for_its_guest(clocked, tmp_path, command):
    (tmp_path / "guest").write_text(switch(12.5, "sh-1", "planted", 2))
    assert "planted" in run(*command, clocked, "--guest", f"web01:{tmp_path}/guest").stdout
    assert "no VM 'db01'" in run(*command, clocked, "--guest", f"db01:{tmp_path}/guest",
                                 status=1).stderr


@pytest.mark.parametrize("option", ["--symbols", "--guest"])
def test_a_file_that_the_report_would_not_use_is_refused(clocked, option):
    assert f"{option} needs --event code" in run("report", clocked, option, "100:x",
                                                 status=2).stderr
