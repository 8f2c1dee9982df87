# SPDX-License-Identifier: GPL-2.0-only
"""lttng-kvm-lami, called as Trace Compass calls it."""

import json
import re
import shutil

import pytest

from tracegen import EPOCH_NS, Trace
from viewing import CPUID, HOSTILE, TREE, rows, run

AMD = TREE / "tests/fixtures/amd/trace/kernel"
REPORT = {"Name": "name", "Count": "count", "Timed": "timed"}
ANALYSES = {
    "exits": (["report"], {**REPORT, "Total": "total_ns", "p99": "p99_ns"}),
    "exits-by-vm": (["report", "--by", "vm"], {**REPORT, "PID": "pid", "VM": "vm"}),
    "exits-by-vcpu": (["report", "--by", "vcpu"], {**REPORT, "vCPU": "vcpu", "TID": "tid"}),
    **{event: (["report", "--event", event], {**REPORT, "Symbol": "symbol", "Device": "device"})
       for event in ("mmio", "ioport", "msr", "cpuid", "hypercall")},
    **{event: (["report", "--event", event], {**REPORT, "VMM": "vmm_ns"})
       for event in ("device", "userspace", "fault")},
    "code": (["report", "--event", "code"], {**REPORT, "Reason": "reason"}),
    **{event: (["report", "--event", event], {**REPORT, "From": "caused_by", "Max": "max_ns"})
       for event in ("irq", "wakeup")},
    "vcpus": (["vcpus"], {"TID": "tid", "Guest": "guest_ns", "Asleep": "asleep_ns"}),
    "slowest": (["slowest", "-n", 100], {"Time": "time_ns", "Duration": "duration_ns"}),
}


def lami(*args, status=0):
    return run(*args, status=status, program="lttng-kvm-lami").stdout


def value_of(cell, kind):
    if cell is None:
        return None
    if kind in ("duration", "timestamp"):
        assert cell["class"] == kind
        return cell["value"]
    assert isinstance(cell, {"string": str, "number": (int, float), "bool": bool}[kind])
    return cell


def tables(trace, *options, analysis=()):
    """Each table's rows by column title, checked against the metadata."""
    classes = json.loads(lami(*analysis, "--metadata"))["table-classes"]
    progress, brace, rest = lami(*analysis, "--output-progress", *options, trace).partition("{")
    assert re.fullmatch(r"((0\.\d\d|1\.00) .*\n)*", progress)
    found = {}
    for table in json.loads(brace + rest)["results"]:
        period = table["time-range"]
        assert period["class"] == "time-range"
        assert value_of(period["begin"], "timestamp") <= value_of(period["end"], "timestamp")
        columns = classes[table["class"]]["column-descriptions"]
        found[table["class"]] = [{column["title"]: value_of(cell, column["class"])
                                  for column, cell in zip(columns, row, strict=True)}
                                 for row in table["data"]]
    return found


def assert_same(table, report, columns):
    assert report
    assert [[row[title] for title in columns] for row in table] == [
        [row[key] for key in columns.values()] for row in report]


def test_versions():
    metadata = json.loads(lami("--metadata"))
    assert lami("--mi-version") == "1.0\n"
    assert metadata["mi-version"] == {"major": 1, "minor": 0}
    assert (TREE / "VERSION").read_text().startswith(
        "{major}.{minor}.{patch}".format(**metadata["version"]))


def test_the_default_is_the_exit_report(recorded):
    assert_same(tables(recorded / "kernel")["exits"], rows("report", recorded), REPORT)


@pytest.mark.parametrize("name", ANALYSES)
def test_each_analysis_equals_its_command(name, case):
    (command, columns), trace = ANALYSES[name], AMD
    if name == "irq":  # the counting guest takes no interrupt
        trace = case("timer-irq-hog-all")
    assert lami(name, "--test-compatibility", trace) == ""
    found = tables(trace, analysis=[name])
    assert list(found) == [name]
    assert_same(found[name], rows(*command, trace), columns)


@pytest.mark.parametrize("name, rule", [
    ("neighbour", "cpu-contention"), ("acpi-pm", "clocksource"), ("halt-stall", "wakeup-stall")])
def test_explain_names_the_planted_cause_as_its_command_does(name, rule, case):
    trace = case(name)
    assert lami("explain", "--test-compatibility", trace) == ""
    found = tables(trace, analysis=["explain"])
    command = json.loads(run("explain", trace, "--format", "json").stdout)
    assert found["explain"][0]["Rule"] == rule
    assert_same(found["explain"], [
        {**each, "evidence": " ".join(each["evidence"])} for each in command["findings"]],
        {"PID": "pid", "Finding": "summary", "Lost": "lost_ns", "Share (%)": "share_percent",
         "Evidence": "evidence"})
    assert_same(found["fixes"], [{**each, **fix} for each in command["findings"]
                                 for fix in each["fixes"]],
                {"PID": "pid", "Rule": "rule", "Change": "change", "Price": "price"})
    assert_same(found["vms"], command["vms"], {"PID": "pid", "Verdict": "verdict"})
    assert_same(found["unchecked"], command["unchecked"], {"Rule": "rule", "Needs": "needs"})
    assert [row["Note"] for row in found.get("notes", [])] == command["warnings"]


def test_who_had_the_cpu(case):
    trace = case("neighbour")
    assert lami("preempted-by", "--test-compatibility", trace) == ""
    found = tables(trace, analysis=["preempted-by"])
    waits = [{**task, "vcpu": vcpu["tid"]} for vcpu in rows("vcpus", trace)
             for task in vcpu["preempted_by"]]
    assert_same(found["preempted-by"], sorted(waits, key=lambda task: -task["ns"]),
                {"TID": "vcpu", "Its TID": "tid", "Its VM": "vm", "Time": "ns"})
    assert [(row["PID"], row["Its PID"]) for row in found["preempted-by"][:2]] == [
        (160, 738), (738, 160)]
    assert "a CPU quota can't be ruled out" in found["notes"][0]["Note"]


def test_a_cpu_limit_is_what_a_throttled_vcpu_waited_for(tmp_path):
    shutil.unpack_archive(TREE / "tests/cases/planted/cpu-quota.tar.xz", tmp_path)
    worst = tables(tmp_path / "before", analysis=["preempted-by"])["preempted-by"][0]
    [vcpu] = rows("vcpus", tmp_path / "before")
    assert (worst["Waited for"], worst["Time"]) == ("its CPU limit", vcpu["throttled_ns"])


@pytest.mark.parametrize("name", ["vcpus", "slowest"])
def test_a_late_wakeup_names_the_task(name, case):
    found = tables(case("halt-stall"), analysis=[name])
    assert found[name][0]["Waited most for"] == "rt-backup"


def test_a_limit_keeps_the_worst_and_says_so(tmp_path):
    with Trace(tmp_path) as trace:
        for cpu, wait in enumerate([10, 5000, 20]):
            vcpu = trace.vcpu(100 + 10 * cpu, 101 + 10 * cpu, cpu=cpu)
            vcpu.handled(100, CPUID, 10_000)
            trace.switch(200, cpu, (vcpu.tid, "vcpu"), (50 + cpu, "hog"))
            trace.switch(200 + wait, cpu, (50 + cpu, "hog"), (vcpu.tid, "vcpu"))
    found = tables(tmp_path, "--limit=1", analysis=["vcpus"])
    assert [(row["PID"], row["Preempted"]) for row in found["vcpus"]] == [(110, 5000)]
    assert found["notes"] == [{"Note": "--limit left out 2 of 3 rows, and kept the worst"}]


def test_a_time_range_and_a_limit(lossy):
    [row] = tables(lossy, "--begin", EPOCH_NS + 70_000, "--end", EPOCH_NS + 170_000)["exits"]
    assert (row["Name"], row["Count"]) == ("cpuid", 3)
    assert len(tables(lossy, "--limit=2")["exits"]) == 2


def test_loss_has_a_table_and_leaves_durations_empty(lossy):
    found = tables(lossy, analysis=["exits-by-vm"])
    assert found["lost"][0]["Discarded events"] == 42
    assert [row["Mean"] for row in found["exits-by-vm"] if not row["Timed"]] == [None]


@pytest.mark.parametrize("name, table", [("exits-by-vm", "exits-by-vm"), ("explain", "vms")])
def test_names_stay_text(hostile, name, table):
    found = tables(hostile, analysis=[name])[table]
    assert {row["VM"] for row in found} == set(HOSTILE.values())


@pytest.mark.parametrize("args, status, cause", [
    (["msr", "--test-compatibility"], 1, "kvm_x86_msr"),
    (["msr"], 1, "kvm_x86_msr"),
    (["preempted-by", "--test-compatibility"], 1, "sched_switch"),
    (["latency"], 2, "unknown analysis 'latency'"),
    (["--begin", "soon"], 2, "soon"),
    (["--limit", "few"], 2, "few"),
])
def test_an_error_is_an_object_that_names_the_cause(lossy, args, status, cause):
    assert cause in json.loads(lami(*args, lossy, status=status))["error-message"]


def test_a_folder_that_is_no_trace_is_incompatible(tmp_path):
    reply = json.loads(lami("--test-compatibility", tmp_path, status=1))
    assert str(tmp_path) in reply["error-message"]
