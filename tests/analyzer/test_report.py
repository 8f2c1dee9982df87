# SPDX-License-Identifier: GPL-2.0-only
"""`report` and `diff`."""

import csv
import io
import math
import random

import pytest

from tracegen import EPOCH_NS, Trace, write_bulk

from .tool import (CPUID, HLT, IO, MSR, NPF, SECOND, by_name, document, pick, rows, run, summary)


@pytest.mark.parametrize("large_header", [False, True])
def test_statistics(path, large_header):
    chance = random.Random(1)
    durations = {reason: [int(chance.lognormvariate(mu, 2.5)) for _ in range(999)]
                 for reason, mu in [(CPUID, 3), (IO, 9), (NPF, 17)]}
    with Trace(path, large_header=large_header) as trace:
        time = 1
        for reason, each in durations.items():
            for duration in each:
                trace.vcpu(cpu=chance.randrange(3)).exit(time, reason)
                trace.vcpu(cpu=chance.randrange(3)).entry(time + duration + 1)
                time += duration + 2
    found = rows("report", path, "--histogram")
    assert len(found) == 3
    for row in found:
        each = sorted(duration + 1 for duration in durations[row["id"]])
        assert pick(row, "count timed total_ns min_ns mean_ns max_ns") \
            == (999, 999, sum(each), each[0], sum(each) // 999, each[-1])
        for percent in 50, 99:
            exact = each[math.ceil(999 * percent / 100) - 1]
            assert row[f"p{percent}_ns"] == pytest.approx(exact, rel=0.01)
        assert sum(bucket["count"] for bucket in row["histogram"]) == 999
        for bucket in row["histogram"]:
            assert bucket["count"] == sum(bucket["from_ns"] <= d < bucket["to_ns"] for d in each)


@pytest.mark.parametrize("spans", [False, True])
def test_a_long_trace(path, spans):
    counts = write_bulk(path, 200000, spans=spans)
    assert {name: each[:2] for name, each in summary(path).items()} \
        == {name: (count, count) for name, count in counts.items()}


@pytest.fixture
def two_vms(path):
    with Trace(path) as trace:
        trace.process(100, "web")
        trace.emit(1, "sched_process_exec", tid=200, filename="/usr/bin/db")
        for n in range(3):
            trace.vcpu(100, 101, 0).handled(n * SECOND + 10, CPUID, 1)
        trace.vcpu(100, 102, 7).handled(SECOND + 20, IO, 50)
        trace.vcpu(200, 201, 0).handled(2 * SECOND + 20, MSR, 20)
        trace.vcpu(200, 201, 0).handled(2 * SECOND + 50, MSR, 40)
    return path


def test_by_vm(two_vms):
    assert [pick(row, "pid vm name count") for row in rows("report", two_vms, "--by", "vm")] \
        == [(100, "web", "cpuid", 3), (100, "web", "io", 1), (200, "db", "msr", 2)]


@pytest.mark.parametrize("arguments, counts", [
    (["--pid", 200], {"msr": 2}),
    (["--vcpu", 0], {"cpuid": 3, "msr": 2}),
    (["--pid", 100, "--vcpu", 7], {"io": 1}),
    (["--begin", "0.5s", "--end", "1500ms"], {"cpuid": 1, "io": 1}),
    (["--begin", EPOCH_NS + 2 * SECOND + 21], {"msr": 1}),
    (["--end", "2023-11-14T22:13:21.000000010Z"], {"cpuid": 2}),
])
def test_filters(two_vms, arguments, counts):
    assert {name: each[:2] for name, each in summary(two_vms, *arguments).items()} \
        == {name: (count, count) for name, count in counts.items()}


@pytest.mark.parametrize("key, order", [
    ("count", "cpuid msr io"), ("time", "msr io cpuid"), ("max", "io msr cpuid"),
    ("mean", "io msr cpuid"), ("name", "cpuid io msr")])
def test_sort(two_vms, key, order):
    assert list(summary(two_vms, "--sort", key)) == order.split()


def test_csv_has_the_same_numbers_as_json(two_vms):
    text = run("report", two_vms, "--by", "vcpu", "--format", "csv").stdout
    keys = "pid vm vcpu name id count timed total_ns p99_ns"
    lines = list(csv.DictReader(io.StringIO(text)))
    assert [pick(line, keys) for line in lines] == [
        tuple(map(str, pick(row, keys))) for row in rows("report", two_vms, "--by", "vcpu")]
    assert pick(lines[0], "lost_events lost_packets") == ("0", "0")


def test_causes(path):
    with Trace(path) as trace:
        vcpu = trace.vcpu()
        for time, name, hits in [
                (100, "kvm_mmio", [dict(type=0, gpa=0xfee0), dict(type=1, gpa=0xfee0)]),
                (200, "kvm_mmio", [dict(type=2, gpa=0xfee0), dict(type=2, gpa=0xfee8)]),
                (300, "_msr", [dict(write=1, ecx=0x6e0)]),
                (400, "_cpuid", [dict(function=7)]),
                (500, "_hypercall", [dict(nr=10)])]:
            vcpu.handled(time, NPF, time // 10)
            for hit in hits:
                vcpu.emit(time + 1, name, **hit)
    assert summary(path, "--event", "mmio") == {
        "0xfee0 read": (1, 1, 10), "0xfee0 write": (1, 1, 20), "0xfee8 write": (1, 0, 0)}
    assert summary(path, "--event", "msr") == {"0x6e0 write": (1, 1, 30)}
    assert summary(path, "--event", "cpuid") == {"0x7": (1, 1, 40)}
    assert summary(path, "--event", "hypercall") == {"0xa": (1, 1, 50)}


@pytest.mark.parametrize("events", ["span", "exit span", "exit span entry", "exit entry span"])
def test_spans_and_exits_count_once(path, events):
    with Trace(path) as trace:
        vcpu = trace.vcpu()
        for time in 100, 200, 300:
            for event in events.split():
                {"exit": lambda: vcpu.exit(time, CPUID), "entry": lambda: vcpu.entry(time + 9),
                 "span": lambda: vcpu.span(time, CPUID, 9)}[event]()
    assert summary(path) == {"cpuid": (3, 3, 27)}
    assert [row["time_ns"] - EPOCH_NS for row in rows("slowest", path)] == [100, 200, 300]


def test_rows_that_come_late_outrank_the_enumeration(path, reader):
    with Trace(path, tables=False) as trace:
        trace.vcpu().handled(10, CPUID, 5)
        trace.vcpu().handled(20, HLT, 5)
        for time in 50, 60:
            trace.row("names", CPUID, "renamed", time)
            trace.row("kvm_halt_reason", CPUID, "renamed", time)
            trace.rule("_exit", "reason", "names", time)
    assert {name: row["halt"] for name, row in by_name(path, reader=reader).items()} \
        == {"renamed": True, "hlt": False}
    assert [row["name"] for row in rows("slowest", path, reader=reader)] == ["hlt"]
    assert "reason=114 (renamed)" in run("print", path, reader=reader).stdout
    assert len(rows("tables", path, reader=reader)) == 2


def test_entries_before_the_first_exit_are_not_unseen_exits(path):
    with Trace(path) as trace:
        for time in 10, 20, 30:
            trace.vcpu().entry(time)
        trace.vcpu().handled(35, IO, 1)
    assert document("report", path)["unseen"] == 0
    assert pick(rows("vcpus", path)[0], "unknown_ns guest_ns kvm_ns") == (20, 5, 1)


def test_a_reused_tid_starts_afresh(path):
    with Trace(path) as trace:
        trace.vcpu(100, 101).exit(10, IO)
        trace.vcpu(200, 101).entry(SECOND)
    assert summary(path) == {"io": (1, 0, 0)}


@pytest.mark.parametrize("threads_from", ["contexts", "scheduler"])
def test_stock_traces_pair_by_thread(path, threads_from):
    with Trace(path, stock=True, contexts=threads_from == "contexts") as trace:
        first, second = trace.vcpu(100, 101, 3), trace.vcpu(200, 201, 3)
        first.entry(5)
        first.handled(10, CPUID, 90)
        second.handled(30, CPUID, 5)
        if threads_from == "scheduler":
            trace.process(100, "a", tid=101)
            trace.process(200, "b", tid=201)
            for time, old, new in (1, 0, 101), (20, 101, 201), (40, 201, 101):
                trace.switch(time, 0, (old, "x"), (new, "x"))
    assert [pick(row, "pid vcpu total_ns") for row in rows("report", path, "--by", "vcpu")] \
        == [(100, 3, 90), (200, 3, 5)]
    [warning] = run("report", path).stderr.splitlines()
    assert "carries no names" in warning


def test_stock_traces_without_threads_say_so(path):
    with Trace(path, stock=True) as trace:
        trace.vcpu(cpu=0).handled(10, CPUID, 90)
        trace.vcpu(cpu=1).handled(30, CPUID, 5)
    assert list(summary(path).values()) == [(2, 2, 95)]
    assert "paired by CPU" in run("report", path).stderr


def test_a_fleet(tmp_path):
    for host, isa, reason in [("a", "svm", CPUID), ("b", "vmx", 10), ("c", "riscv", 10),
                              ("d", "svm", CPUID)]:
        with Trace(tmp_path / host / "session", isa, hostname=host) as trace:
            trace.vcpu().handled(10, reason, ord(host))
            trace.cut(500, 600, events=2)
    with Trace(tmp_path / "idle", hostname="idle") as trace:
        trace.declare("_exit")
        trace.declare("_entry")
    assert [pick(row, "host name total_ns") for row in rows("report", tmp_path, "--by", "host")] \
        == [("a", "cpuid", 97), ("b", "CPUID", 98), ("c", "EXC_SUPERVISOR_SYSCALL", 99),
            ("d", "cpuid", 100)]
    assert summary(tmp_path / "a", tmp_path / "d") == {"cpuid": (2, 2, 197)}
    assert [row["host"] for row in rows("report", tmp_path, "--by", "vm")] == list("abcd")
    assert document("report", tmp_path)["lost"]["events"] == 8
    assert "idle/kernel: the trace has no KVM events" in run("report", tmp_path).stderr
    assert "holds 5 recordings" in run("vcpus", tmp_path, status=1).stderr


def test_diff_compares_rates(tmp_path):
    for name, seconds, exits in [("old", 1, {CPUID: (10, 100), IO: (1, 5)}),
                                 ("new", 2, {CPUID: (40, 50), MSR: (2, 7000)})]:
        with Trace(tmp_path / name) as trace:
            for reason, (count, duration) in exits.items():
                for n in range(count):
                    trace.vcpu(tid=reason).handled(1 + n * 10000, reason, duration)
            trace.cut(seconds * SECOND - 1, seconds * SECOND, events=seconds)
    found = document("diff", tmp_path / "old", tmp_path / "new")
    assert [pick(row, "name old_rate new_rate rate_change old_mean_ns new_mean_ns mean_change")
            for row in found["rows"]] == [("msr", 0, 1, None, None, 7000, None),
                                          ("io", 1, 0, -100, 5, None, None),
                                          ("cpuid", 10, 20, 100, 100, 50, -50)]
    assert [each["lost"]["events"] for each in (found["old"], found["new"], found)] == [1, 2, 3]
    assert "+100.0%" in run("diff", tmp_path / "old", tmp_path / "new").stdout
