# SPDX-License-Identifier: GPL-2.0-only
"""The shapes in which LTTng leaves a trace, and loss."""

import csv

import pytest

from tracegen import Trace

from .tool import CPUID, SECOND, document, run, summary

WHOLE = {"cpuid": (30, 30, 150), "io": (1, 1, 7)}
ALL, NONE = slice(None), slice(0)


def test_the_kernel_folder(small):
    assert summary(small.path / "kernel") == summary(small.path) == WHOLE


def test_rotated_chunks(small, tmp_path, reader):
    archives = tmp_path / "session/archives"
    small.write(archives / "b-first", [slice(1), ALL])
    small.write(archives / "a-second", [slice(1, 3), NONE], tables=False)
    assert summary(archives.parent, reader=reader) == WHOLE
    assert summary(archives / "a-second", reader=reader) == {"cpuid": (20, 20, 100)}
    assert document("report", archives / "a-second")["lost"] == {"events": 0, "packets": 0}


def test_snapshots_that_overlap_count_once(small, tmp_path):
    small.write(tmp_path / "snapshots/1", [slice(2), ALL])
    small.write(tmp_path / "snapshots/2", [slice(1, 3), ALL])
    assert summary(tmp_path / "snapshots") == WHOLE
    assert summary(tmp_path / "snapshots/2", tmp_path / "snapshots/1") == WHOLE


def test_snapshots_with_a_hole_between_them(small, tmp_path):
    small.write(tmp_path / "snapshots/1", [slice(1), ALL])
    small.write(tmp_path / "snapshots/2", [slice(2, 3), ALL])
    assert document("report", tmp_path / "snapshots")["lost"]["packets"] == 1


def test_a_stream_that_begins_late_fakes_no_long_exit(path):
    trace = Trace(path)
    trace.vcpu(cpu=0).exit(100, CPUID)
    trace.vcpu(cpu=1).entry(110)
    trace.vcpu(cpu=1).exit(SECOND, CPUID)
    trace.vcpu(cpu=0).entry(SECOND + 10)
    trace.cut(2 * SECOND, cpu=1)
    trace.vcpu(cpu=1).handled(3 * SECOND, CPUID, 4)
    trace.write(path, [ALL, slice(1, 2)])
    assert summary(path) == {"cpuid": (2, 1, 4)}


@pytest.mark.parametrize("stopped", [False, True], ids=["switch-timer", "stop-and-start"])
def test_an_exit_is_not_timed_across_a_stop(path, stopped):
    with Trace(path) as trace:
        trace.vcpu().handled(10, CPUID, 4)
        trace.vcpu().handled(100, CPUID, SECOND)
        trace.vcpu().handled(SECOND + 200, CPUID, 5)
        if stopped:
            trace.statedump(SECOND + 1000)
        trace.flush(110, SECOND)
    assert summary(path) == {"cpuid": (3, 2, 9) if stopped else (3, 3, SECOND + 9)}
    assert document("report", path)["lost"] == {"events": 0, "packets": 0}


def test_a_snapshot_has_an_empty_index(small):
    for file in small.path.glob("kernel/index/*"):
        file.unlink()
    assert run("report", small.path).stderr == ""


def test_a_span_may_begin_before_its_snapshot(path):
    trace = Trace(path)
    trace.cut(SECOND)
    trace.vcpu().span(100, CPUID, 2 * SECOND)
    trace.write(path, [slice(1, 2)])
    assert summary(path) == {"cpuid": (1, 1, 2 * SECOND)}


@pytest.mark.parametrize("event, timed", [("kvm_x86_exit", 1), ("kvm_x86_pio", 2)])
@pytest.mark.parametrize("closed", [False, True])
def test_a_gap_is_loss(path, event, timed, closed):
    with Trace(path) as trace:
        trace.vcpu().handled(10, CPUID, 5)
        trace.vcpu().handled(100, CPUID, 500)
        trace.emit(200, "kvm_statedump_gap", event=event, cpu=-1, error=-16)
        if closed:
            trace.emit(300, "kvm_statedump_gap", event=event, cpu=-1, error=0)
        trace.vcpu().handled(1000, CPUID, 5)
    assert summary(path)["cpuid"][1] == timed + (closed or timed == 2)
    lost = document("report", path)["lost"]
    assert lost["gaps"] == 1
    assert [each["end_ns"] - each["begin_ns"] for each in lost["ranges"]] \
        == [100 if closed else 805]
    assert f"{event} could not be recorded" in run("report", path).stderr


@pytest.mark.parametrize("command", ["report", "vcpus", "slowest", "diff", "print", "tables"])
def test_every_output_tells_the_loss(path, command):
    with Trace(path) as trace:
        trace.vcpu().handled(10, CPUID, 5)
        trace.cut(SECOND, 2 * SECOND, events=12)
        trace.cut(3 * SECOND, 4 * SECOND, packets=3)
    arguments = [command, path, path][:3 if command == "diff" else 2]
    times = len(arguments) - 1
    texts = [run(*arguments).stdout]
    if command != "print":
        as_csv = run(*arguments, "--format", "csv")
        last = list(csv.DictReader(as_csv.stdout.splitlines()))[-1]
        assert (last["lost_events"], last["lost_packets"]) == (str(12 * times), str(3 * times))
        assert document(*arguments)["lost"]["events"] == 12 * times
        texts.append(as_csv.stderr)
    for text in texts:
        assert f"Lost: {12 * times} events, {3 * times} packets" in text
        assert "22:13:21.000000000Z to 2023-11-14T22:13:22.000000000Z: 12 events" in text


def test_metadata_that_only_libbabeltrace2_knows(small):
    metadata = small.path / "kernel/metadata"
    packets = metadata.read_bytes()
    text = b"".join(packets[at + 37:at + 4096] for at in range(0, len(packets), 4096))
    metadata.write_bytes(text.rstrip(b"\0") + b"typedef uint8_t unusual[4];\n")
    assert summary(small.path) == WHOLE
