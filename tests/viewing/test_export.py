# SPDX-License-Identifier: GPL-2.0-only
import json
import os
import pty
import subprocess
from collections import Counter

import pytest

from tracegen import EPOCH_NS, Trace
from tracegen.schema import NESTED
from viewing import BUILD, CPUID, HOSTILE, HOSTILE_REASON, events, export, rows, run


def names(document, kind, key):
    return {event[key]: event["args"]["name"] for event in document["traceEvents"]
            if event["ph"] == "M" and event["name"] == kind}


def test_complete_events_are_the_reports_timed_exits(recorded):
    document = export(recorded)
    found = {}
    for event in events(document, "exit") + events(document, "untimed"):
        total = found.setdefault((event["pid"], event["tid"], event["name"]), [0, 0, 0])
        total[0] += 1
        total[1] += event["ph"] == "X"
        total[2] += round(event.get("dur", 0) * 1000)
    assert found == {(row["pid"], row["tid"], row["name"]):
                     [row["count"], row["timed"], row["total_ns"]]
                     for row in rows("report", recorded, "--by", "vcpu")}


def test_a_vm_is_a_process_and_a_vcpu_a_thread(lossy):
    document = export(lossy)
    assert names(document, "process_name", "pid") == {100: "web", 200: "db"}
    assert names(document, "thread_name", "tid") == {101: "vCPU 0", 203: "vCPU 3"}
    assert document["otherData"]["start_ns"] == EPOCH_NS
    assert events(document, "exit")[0] == {
        "name": "cpuid", "cat": "exit", "ph": "X", "pid": 100, "tid": 101, "ts": 1,
        "dur": pytest.approx(1.001, rel=1e-15), "args": {"guest_rip": "0xffffffff81000000"}}


def test_loss_is_marked_and_is_no_duration(lossy):
    document = export(lossy)
    assert document["otherData"]["lost"]["events"] == 42
    assert [(event["ts"], event["args"]) for event in events(document, "loss")] == [
        (3000, {"duration_ns": 1_000_000})]
    assert sorted(event["ts"] for event in events(document, "untimed")) == [2900, 3500]


def test_a_pause_and_a_nested_exit_are_marked(tmp_path):
    with Trace(tmp_path, schema=2) as trace:
        trace.vcpu().span(1000, CPUID, 5)
        trace.flush(2000, 10**9)
        trace.statedump(10**9 + 2000)
        trace.vcpu().span(2 * 10**9, CPUID, 5, exit_flags=NESTED)
    document = export(tmp_path)
    assert [(event["ts"], event["args"]) for event in events(document, "pause")] == [
        (2, {"duration_ns": 10**9})]
    assert [event["name"] for event in events(document, "exit")] == ["cpuid", "cpuid (nested)"]


def test_filters(lossy):
    document = export(lossy, "--pid", 200, "--begin", "55us", "--end", "1ms")
    assert [event["name"] for event in document["traceEvents"]] == [
        "0x999", "process_name", "thread_name"]


def test_a_span_starts_before_its_record_and_is_named_by_later_rows(tmp_path):
    with Trace(tmp_path, tables=False, labels=False) as trace:
        trace.vcpu().span(500, CPUID, 1250, rip=0)
        trace.statedump(9000)
    document = export(tmp_path)
    [event] = events(document, "exit")
    # Perfetto's later releases drop an event whose time is negative.
    assert (event["name"], event["ts"], event["dur"]) == ("cpuid", 0, 1.25)
    assert document["otherData"]["start_ns"] == EPOCH_NS + 500
    assert "args" not in event


def test_only_exits_are_complete_events_and_their_names_are_reasons(case):
    trace = case("acpi-pm")
    result = run("export", trace, "-o", "-")
    document = json.loads(result.stdout)
    assert Counter(event["name"] for event in document["traceEvents"] if event["ph"] == "X") == {
        row["name"]: row["timed"] for row in rows("report", trace)}
    assert events(document, "label") and events(document, "part")
    said = [line.removeprefix("lttng-kvm: warning: ") for line in result.stderr.splitlines()]
    assert said and said == document["otherData"]["warnings"]
    assert said == [event["args"]["text"] for event in events(document, "warning")]


@pytest.mark.parametrize("name, options, is_json", [
    ("a.json", [], True), ("a", [], True), ("a.pftrace", [], False), ("a.pb", [], False),
    ("a.perfetto-trace", [], False), ("a.pftrace", ["--format", "json"], True),
    ("a.json", ["--format", "protobuf"], False)])
def test_the_format_goes_by_the_option_and_else_by_the_name(lossy, tmp_path, name, options,
                                                            is_json):
    run("export", lossy, "-o", tmp_path / name, *options)
    # Each of Perfetto's packets starts with the tag of field 1.
    assert (tmp_path / name).read_bytes()[:1] == (b"{" if is_json else b"\x0a")


def test_protobuf_is_not_written_to_a_terminal(lossy):
    ours, theirs = pty.openpty()
    result = subprocess.run([BUILD / "lttng-kvm", "export", lossy, "--format=protobuf", "-o", "-"],
                            stdout=theirs, stderr=subprocess.PIPE, text=True, timeout=600)
    os.close(ours)
    os.close(theirs)
    assert result.returncode == 2 and "protobuf is not text" in result.stderr


@pytest.mark.parametrize("form", ["json", "protobuf"])
def test_a_full_disk_is_an_error(lossy, form):
    with open("/dev/full", "w") as full:
        result = subprocess.run([BUILD / "lttng-kvm", "export", lossy, "--format", form, "-o", "-"],
                                stdout=full, stderr=subprocess.PIPE, text=True, timeout=600)
    assert result.returncode == 1 and "No space left" in result.stderr


@pytest.mark.parametrize("option", ["--map", "--symbols"])
def test_a_bad_file_fails_before_anything_is_written(lossy, tmp_path, option):
    (tmp_path / "junk").write_text("junk\n")
    result = run("export", lossy, "-o", "-", option, f"web:{tmp_path}/junk", status=1)
    assert "junk" in result.stderr and not result.stdout


def test_names_stay_text(hostile):
    document = export(hostile)
    assert list(names(document, "process_name", "pid").values()) == list(HOSTILE.values())
    assert {event["name"] for event in events(document, "exit")} == {HOSTILE_REASON}


@pytest.mark.parametrize("command", ["export", "html"])
def test_a_failure_replaces_nothing_and_leaves_nothing(command, lossy, tmp_path):
    out = tmp_path / "out"
    assert "-o FILE" in run(command, lossy, status=2).stderr
    assert "nowhere" in run(command, tmp_path / "nowhere", "-o", out, status=1).stderr
    with Trace(tmp_path / "no-exits") as trace:
        trace.vcpu().emit(5, "kvm_fpu")
    assert "no exits" in run(command, trace.path, "-o", out, status=1).stderr
    assert not out.exists()
    out.write_text("mine")
    assert "exists already" in run(command, lossy, "-o", out, status=1).stderr
    assert out.read_text() == "mine"
