# SPDX-License-Identifier: GPL-2.0-only
"""`vcpus` and `slowest`."""

import pytest

from tracegen import EPOCH_NS, Trace

from .tool import CPUID, HLT, IO, document, pick, rows, run

STATES = "guest_ns kvm_ns vmm_ns polling_ns asleep_ns preempted_ns unknown_ns"
ME, HOG, IDLE = (101, "CPU 0/KVM"), (50, "hog"), (0, "swapper")


@pytest.fixture
def day(path):
    """One vCPU that goes through every state."""
    with Trace(path) as trace:
        vcpu = trace.vcpu()
        vcpu.entry(1000)
        vcpu.exit(2000, IO, rip=0xabc)
        vcpu.emit(2010, "_pio", rw=1, port=0x80)
        vcpu.emit(2100, "kvm_userspace_exit")
        trace.switch(2200, 0, ME, HOG)
        trace.switch(2500, 0, HOG, (60, "cron"))
        trace.switch(2540, 0, (60, "cron"), ME)
        vcpu.emit(2600, "kvm_fpu", load=1)
        vcpu.entry(2650)
        vcpu.exit(3000, HLT)
        trace.switch(3220, 0, ME, IDLE, asleep=True)
        trace.switch(4000, 1, IDLE, HOG)
        trace.emit(8000, "sched_wakeup", 1, tid=101, target_cpu=1)
        trace.switch(8007, 1, HOG, ME)
        vcpu.cpu = 1
        vcpu.emit(8010, "_vcpu_wakeup", ns=8010 - 3020, waited=1)
        vcpu.entry(8030)
    return path


def test_every_state(day, reader):
    [row] = rows("vcpus", day, reader=reader)
    assert pick(row, STATES) == (1000 + 350, 100 + 50 + 20 + 3 + 20, 100 + 60, 200, 4780, 347, 0)
    assert row["total_ns"] == sum(pick(row, STATES)) == 8030 - 1000
    assert [pick(task, "name tid ns") for task in row["preempted_by"]] \
        == [("hog", 50, 307), ("cron", 60, 40)]
    assert "hog" in run("vcpus", day).stdout


def test_a_window_cuts_states(day):
    [row] = rows("vcpus", day, "--begin", "3100ns", "--end", "4000ns")
    assert pick(row, STATES) == (0, 0, 0, 120, 780, 0, 0)


def test_time_across_a_loss_is_unknown(path):
    with Trace(path) as trace:
        trace.vcpu().handled(100, CPUID, 10)
        trace.cut(150, 900, events=1)
        trace.vcpu().handled(1000, CPUID, 20)
    found = document("vcpus", path)
    assert pick(found["rows"][0], STATES) == (0, 30, 0, 0, 0, 0, 890)
    assert "sched_switch" in found["missing"]
    assert "sched_switch" in run("vcpus", path).stderr


def test_a_late_hog_is_named_among_many_tasks(path):
    with Trace(path) as trace:
        trace.vcpu().exit(1, CPUID)
        tasks = [ME, *((1000 + n, "brief") for n in range(500)), HOG]
        for n, pair in enumerate(zip(tasks, tasks[1:])):
            trace.switch(10 + n, 0, *pair)
        trace.switch(10510, 0, HOG, ME)
        trace.vcpu().entry(10511)
    [row] = rows("vcpus", path)
    assert pick(row["preempted_by"][0], "name ns") == ("hog", 10000)
    assert sum(task["ns"] for task in row["preempted_by"]) == row["preempted_ns"] == 10500
    assert len(row["preempted_by"]) <= 65


def test_slowest_tells_the_story(day):
    [row] = rows("slowest", day)
    assert pick(row, "name time_ns duration_ns guest_rip vmm_ns preempted_ns") \
        == ("io", EPOCH_NS + 2000, 650, "0xabc", 160, 340)
    assert [pick(event, "offset_ns name") for event in row["events"]] == [
        (10, "kvm_x86_pio"), (100, "kvm_userspace_exit"), (200, "sched_switch"), (600, "kvm_fpu")]
    assert "port=0x80" in row["events"][0]["fields"]
    assert 'next_comm="hog"' in row["events"][2]["fields"]
    assert [row["name"] for row in rows("slowest", day, "--halts")] == ["hlt", "io"]


def test_slowest_keeps_the_worst(path):
    durations = [n * 37 % 101 + 1 for n in range(101)]
    with Trace(path) as trace:
        for n, duration in enumerate(durations):
            trace.vcpu().handled(n * 1000 + 1, [CPUID, IO][n % 2], duration)
            for _ in range(duration):
                trace.vcpu().emit(n * 1000 + 1, "_pio", port=duration)
    found = rows("slowest", path, "-n", 4)
    assert [row["duration_ns"] for row in found] == [101, 100, 99, 98]
    for row in found:
        assert len(row["events"]) + row["more_events"] == row["duration_ns"]
        assert f"port={row['duration_ns']:#x} " in row["events"][0]["fields"]
