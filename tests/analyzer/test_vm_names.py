# SPDX-License-Identifier: GPL-2.0-only
"""VMs' own names, from their rows, and --vm."""

import json

import pytest

from tracegen import Trace

from .tool import CPUID, document, pick, rows, run


def write(path, vms, hostname="host"):
    """Each VM has as many exits as its pid says, and its row comes after them all."""
    with Trace(path, schema=2, hostname=hostname) as trace:
        for index, pid in enumerate(vms):
            vcpu = trace.vcpu(pid=pid, tid=1000 + pid, cpu=index)
            for n in range(pid):
                vcpu.handled(100 + 100 * n, CPUID, 10)
        for pid, name in vms.items():
            trace.emit(50_000, "kvm_statedump_vm", vm_pid=pid, vm_id=1, name=name, process="qemu")
    return path


@pytest.fixture
def host(path):
    return write(path, {2: "web01", 3: "db01", 5: "", 7: "a,b", 11: "web01", 13: "3"})


def counts(*arguments):
    return {row["pid"]: row["count"] for row in rows("report", "--by", "vm", *arguments)}


def test_every_command_shows_the_name_or_else_the_processes(host):
    named = {(2, "web01"), (3, "db01"), (5, "qemu"), (7, "a,b"), (11, "web01"), (13, "3")}
    for command in (["report", "--by", "vm"], ["vcpus"], ["slowest", "-n", 99]):
        assert {pick(row, "pid vm") for row in rows(*command, host)} == named
    assert "db01, pid 3\n" in run("report", host, "--by", "vm").stdout
    assert "db01" in run("html", host, "-o", "-").stdout
    assert "db01" in json.dumps(json.loads(run("export", host, "-o", "-").stdout))


@pytest.mark.parametrize("options, pids", [
    (["--vm", "db01"], [3]),
    (["--vm", "web01"], [2, 11]),
    (["--vm", "db01", "--vm", "qemu"], [3, 5]),
    (["--vm", "db01, qemu"], [3, 5]),
    (["--vm", "a,b"], [7]),
    (["--vm", "5"], [5]),
    (["--vm", "3"], [13]),
    (["--vm", "1005"], [5]),
    (["--vm", "db01", "--pid", "7"], [3, 7]),
])
def test_vm_selects_by_name_and_else_by_pid(host, options, pids):
    assert counts(host, *options) == {pid: pid for pid in pids}


def test_every_reading_command_takes_it(host):
    assert [row["pid"] for row in rows("vcpus", host, "--vm", "db01")] == [3]
    assert {row["pid"] for row in rows("slowest", host, "--vm", "db01")} == {3}
    assert run("print", host, "--vm", "db01").stdout.count("kvm_x86_exit:") == 3
    exported = json.loads(run("export", host, "--vm", "db01", "-o", "-").stdout)["traceEvents"]
    assert sum(event.get("cat") == "exit" for event in exported) == 3
    assert "web01" not in run("html", host, "--vm", "db01", "-o", "-").stdout


def test_a_name_that_matches_nothing_lists_what_there_is(host):
    assert "no VM called 'db1'. It has 2 (web01), 3 (db01)" in run(
        "report", host, "--vm", "db1", status=1).stderr
    [warning] = document("report", host, "--vm", "db1,db01")["warnings"]
    assert "no VM called 'db1'" in warning


def test_a_name_is_looked_up_in_each_trace(tmp_path):
    first = write(tmp_path / "a", {2: "web01", 3: "db01"}, "a")
    second = write(tmp_path / "b", {2: "db01", 5: "web01"}, "b")
    third = write(tmp_path / "c", {2: "other"}, "c")
    assert {pick(row, "host pid count") for row in rows(
        "report", first, second, third, "--by", "vm", "--vm", "web01")} == {
            ("a", 2, 2), ("b", 5, 5)}
    [row] = rows("diff", first, second, "--vm", "web01")
    assert pick(row, "old_count new_count") == (2, 5)


def test_a_name_stays_text(path):
    write(path, {2: b"\x1b[2J<b>=\xff"})
    assert rows("vcpus", path)[0]["vm"] == r"\x1b[2J<b>=\xff"
    assert "\x1b" not in run("report", path, "--by", "vm").stdout
    assert "<b>=" not in run("html", path, "-o", "-").stdout
