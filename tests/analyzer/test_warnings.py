# SPDX-License-Identifier: GPL-2.0-only
"""What a command warns of, and what it leaves behind when it is cut short."""

import signal
import subprocess
import time

import pytest

from tracegen import Trace

from .tool import CPUID, DEADLINE, IO, TOOL, by_name, document, run


@pytest.mark.parametrize("command", ["report", "vcpus", "slowest", "timesync", "diff"])
def test_json_has_every_warning_of_the_terminal(path, command):
    with Trace(path, stock=True) as trace:
        trace.vcpu().handled(10, CPUID, 5)
        trace.cut(20, 30, events=3)
        trace.vcpu().handled(40, CPUID, 5)
    arguments = [command, *[path] * (1 + (command == "diff"))]
    said = run(*arguments, "--format", "json").stderr
    warnings = document(*arguments)["warnings"]
    assert said == "".join(f"lttng-kvm: warning: {text}\n" for text in warnings)
    assert "paired by CPU" in said and "Lost: " in said


def test_a_clean_trace_has_an_empty_list(small):
    assert document("report", small.path)["warnings"] == []


def test_one_hosts_empty_metadata_is_named_and_skipped(path, reader):
    for name in ("alpha", "beta", "gamma"):
        with Trace(path / name, hostname=name) as trace:
            trace.vcpu().handled(10, CPUID, 5)
    (path / "beta/kernel/metadata").write_bytes(b"")
    report = document("report", path, "--by", "host", reader=reader)
    assert [row["host"] for row in report["rows"]] == ["alpha", "gamma"]
    assert ["beta/kernel/metadata" in text for text in report["warnings"]] == [True]
    assert report["complete"] is False
    assert "beta/kernel/metadata" in run("report", path / "beta", status=1, reader=reader).stderr


@pytest.mark.parametrize("cold", [4096, 20000])
def test_a_hot_address_that_comes_late_has_its_row(path, cold):
    with Trace(path) as trace:
        for n, address in enumerate([*range(cold), *[0xfe003000] * 5000]):
            trace.vcpu().handled(10 * n + 1, IO, 5)
            trace.vcpu().emit(10 * n + 2, "kvm_mmio", type=2, gpa=address)
    found = by_name(path, "--event", "mmio")
    assert (found["0xfe003000 write"]["count"], found["0xfe003000 write"]["timed"]) == (5000, 5000)
    assert found["others"]["count"] == found["others"]["timed"] == cold - 4095
    assert len(found) == 4097
    assert len(document("report", path, "--event", "mmio")["warnings"]) == (cold > 4096)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM], ids=lambda each: each.name)
def test_an_interrupted_export_leaves_no_file(small, tmp_path, ending):
    """The guest's text is a pipe that nobody writes, so the command is sure to be still at work."""
    output, pipe = tmp_path / "exits.json", tmp_path / "guest"
    with Trace(tmp_path / "clocked") as trace:
        trace.emit(0, "kvm_statedump_clock", counter=1000, khz=10**6)
        trace.emit(0, "kvm_statedump_vcpu", vm_pid=100, vm_tid=101, tsc_ratio=1)
        trace.vcpu().handled(10, CPUID, 5)
    subprocess.run(["mkfifo", pipe], check=True)
    with subprocess.Popen([TOOL, "export", trace.path, "-o", output, "--guest", f"100:{pipe}"],
                          preexec_fn=lambda: signal.signal(ending, signal.SIG_DFL)) as export:
        deadline = time.monotonic() + DEADLINE
        while not output.exists():
            assert export.poll() is None and time.monotonic() < deadline
            time.sleep(0.01)
        export.send_signal(ending)
    assert export.returncode == -ending and not output.exists()
    run("export", small.path, "-o", output)
