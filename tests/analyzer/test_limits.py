# SPDX-License-Identifier: GPL-2.0-only
"""Large traces, and what happens past each stated limit."""

import resource

from tracegen import Trace

from .tool import CPUID, IO, document, pick, rows, run, summary


def usual_file_limit():
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))


def test_1024_cpus_and_1000_vms(path):
    expected = []
    with Trace(path) as trace:
        for vm in range(1000):
            for n, vcpu_id in enumerate([0, 4095 - vm]):
                vcpu = trace.vcpu(10000 + vm * 4, 10001 + vm * 4 + n, vcpu_id, (vm + n * 24) % 1024)
                vcpu.exit(100 + vm, CPUID)
                vcpu.cpu = 1023 - vcpu.cpu
                vcpu.entry(200 + 2 * vm + n)
                expected.append((vcpu.pid, vcpu_id, 1, 100 + vm + n))
    assert len(list(path.glob("kernel/kvm_*"))) == 1024
    found = rows("report", path, "--by", "vcpu", preexec_fn=usual_file_limit)
    assert [pick(row, "pid vcpu count total_ns") for row in found] == expected
    assert len(rows("report", path, "--by", "vm", preexec_fn=usual_file_limit)) == 1000
    assert [row["kvm_ns"] for row in rows("vcpus", path, preexec_fn=usual_file_limit)] \
        == [each[3] for each in expected]


def test_addresses_past_the_limit_are_others(path):
    with Trace(path) as trace:
        for n in range(5000):
            trace.vcpu().handled(10 * n + 1, IO, 5)
            trace.vcpu().emit(10 * n + 2, "kvm_mmio", type=2, gpa=n)
    found = summary(path, "--event", "mmio")
    assert len(found) == 4097
    assert found["others"] == (904, 904, 904 * 5)


def test_too_many_vcpus_are_refused(path):
    with Trace(path) as trace:
        for tid in range(1, 65538):
            trace.vcpu(tid=tid).span(tid, CPUID, 1)
    assert "limit of 65536 vCPUs" in run("report", path, status=1).stderr


def test_rows_and_names_are_bounded(path):
    with Trace(path, tables=False) as trace:
        trace.rule("_exit", "reason", "names")
        trace.row("names", CPUID, "x" * 100000)
        for n in range(66000):
            trace.row("more", n, "y")
        trace.vcpu().handled(1, CPUID, 1)
    assert list(summary(path)) == ["x" * 255]
    assert "more table rows than the limit" in run("report", path).stderr


def test_many_losses_are_all_counted(path):
    with Trace(path) as trace:
        for n in range(1200):
            trace.vcpu().handled(100 * n + 1, CPUID, 5)
            trace.vcpu().handled(100 * n + 10, IO, 80)
            trace.cut(100 * n + 20, 100 * n + 30, events=2)
    lost = document("report", path)["lost"]
    assert lost["events"] == sum(each["count"] for each in lost["ranges"]) == 2400
    assert len(lost["ranges"]) == 1000
    assert summary(path) == {"cpuid": (1200, 1200, 6000), "io": (1200, 0, 0)}


def test_deep_nesting_is_refused(small):
    (small.path / "kernel/metadata").write_text(
        '/* CTF 1.8 */ event { name = "kvm_x86_exit"; fields := ' + "struct { " * 100000)
    assert "types nest too deeply" in run("report", small.path, status=1).stderr
