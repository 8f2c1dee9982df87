# SPDX-License-Identifier: GPL-2.0-only
"""Telling a vCPU that its CPU quota throttled from one that a task preempted."""

import pytest

from tracegen import Trace

from .tool import CPUID, SECOND, document, pick, rows, run

MS = 10**6
PERIOD = 100 * MS
ME, SIBLING = (101, "CPU 0/KVM"), (102, "CPU 1/KVM")
INNOCENT, HOG, IDLE = (40, "backup-job"), (50, "hog"), (0, "swapper")


def doubts_quota(found):
    return any("quota can't be ruled out" in each for each in found["warnings"])


def blamed(row):
    return {task["name"]: task["ns"] for task in row["preempted_by"]}


def wait(trace, begin, turns, me=ME, cpu=0):
    """The vCPU exits, and waits while each task has its turn of so many milliseconds."""
    vcpu, running, time = trace.vcpu(tid=me[0], id=me[0] - ME[0], cpu=cpu), me, begin
    vcpu.exit(time, CPUID)
    for task, length in [*turns, (me, 0)]:
        trace.switch(time, cpu, running, task)
        running, time = task, time + length * MS
    vcpu.entry(time)


def readings(trace, throttled, until, first=5 * MS, text="7", baseline=True):
    """As the kernel does, count each (end, length) once it has ended."""
    if baseline:
        trace.fact(first, "cpu.throttled.before", SECOND, text, pid=100)
    trace.fact(first, "cgroup", int(text.split()[0]), "/machine.slice", pid=100)
    trace.fact(first, "cpu.period", PERIOD, text, pid=100)
    for time in range(first, until, 93 * MS):
        trace.fact(time, "cpu.throttled",
                   SECOND + sum(length for end, length in throttled if end <= time), text, pid=100)


def quota_of_a_fifth(trace, periods=20, **where):
    """Throttled for 80 ms of each period, and then preempted for 2 more."""
    for n in range(periods):
        wait(trace, n * PERIOD + 20 * MS, [(INNOCENT, 80), (HOG, 2)], **where)
    return [((n + 1) * PERIOD, 80 * MS) for n in range(periods)]


def test_in_an_old_trace_waiting_beside_an_idle_cpu_is_throttling(case, reader):
    found = document("vcpus", case("cgroup-quota"), reader=reader)
    [row] = found["rows"]
    assert 0.65 < row["throttled_ns"] / row["total_ns"] < 0.8
    assert blamed(row).get("idle", 0) < 10 * MS
    assert any("inferred" in each for each in found["warnings"])


@pytest.mark.parametrize("command", ["vcpus", "slowest"])
def test_an_old_trace_cannot_rule_a_quota_out(case, command):
    trace = case("cgroup-quota-innocent")
    found = document(command, trace)
    assert doubts_quota(found)
    assert found["rows"][0]["throttled_ns"] is None
    assert "quota can't be ruled out" in run(command, trace).stderr


def test_the_quota_is_blamed_and_not_the_task_that_ran(path, reader):
    with Trace(path, schema=2) as trace:
        readings(trace, quota_of_a_fifth(trace), 2300 * MS)
    found = document("vcpus", path, reader=reader)
    [row] = found["rows"]
    assert pick(row, "throttled_ns preempted_ns") == (1600 * MS, 1640 * MS)
    assert blamed(row) == {"hog": 40 * MS}
    assert not doubts_quota(found)
    for row in rows("slowest", path, reader=reader):
        assert (row["throttled_ns"], blamed(row)) == (80 * MS, {"hog": 2 * MS})
    assert "THROTTLED" in run("vcpus", path).stdout
    [row] = rows("vcpus", path, "--begin", "150ms", "--end", "250ms")
    assert (row["throttled_ns"], blamed(row)) == (80 * MS, {"hog": 2 * MS})


def test_waits_during_a_slow_start_are_the_quotas_too(path):
    with Trace(path, schema=2) as trace:
        readings(trace, quota_of_a_fifth(trace, 100), 10300 * MS, first=8005 * MS)
    found = document("vcpus", path)
    [row] = found["rows"]
    assert (row["throttled_ns"], sum(blamed(row).values())) == (8000 * MS, 200 * MS)
    assert not doubts_quota(found)


def test_a_real_stall_is_not_put_down_to_throttling_on_another_cpu(path):
    with Trace(path, schema=2) as trace:
        wait(trace, 10 * MS, [(HOG, 1800)], me=SIBLING, cpu=1)
        readings(trace, quota_of_a_fifth(trace), 2300 * MS)
    assert [(row["throttled_ns"], blamed(row)) for row in rows("vcpus", path)] \
        == [(1600 * MS, {"hog": 40 * MS}), (0, {"hog": 1800 * MS})]


def test_vcpus_on_one_cpu_are_throttled_together_and_counted_once(path):
    with Trace(path, schema=2) as trace:
        trace.declare("_entry")
        trace.vcpu().exit(MS, CPUID)
        trace.vcpu(tid=102, id=1).exit(10 * MS, CPUID)
        for time, pair in [(10, (ME, SIBLING)), (20, (SIBLING, INNOCENT)), (100, (INNOCENT, ME)),
                           (110, (ME, SIBLING))]:
            trace.switch(time * MS, 0, *pair, asleep=time == 110)
        readings(trace, [(PERIOD, 80 * MS)], 500 * MS)
    assert [(row["throttled_ns"], blamed(row)) for row in rows("vcpus", path)] \
        == [(80 * MS, {SIBLING[1]: 10 * MS}), (80 * MS, {ME[1]: 10 * MS})]


def test_a_limit_on_one_thread_leaves_the_others_alone(path):
    with Trace(path, schema=2) as trace:
        throttled = quota_of_a_fifth(trace)
        for n in range(20):
            wait(trace, n * PERIOD + 10 * MS, [(HOG, 89)], me=SIBLING, cpu=1)
        readings(trace, throttled, 2300 * MS, text="7 101")
    assert [row["throttled_ns"] for row in rows("vcpus", path)] == [1600 * MS, 0]


def test_limits_on_a_cgroup_and_its_parent_do_not_add_up(path):
    with Trace(path, schema=2) as trace:
        throttled = quota_of_a_fifth(trace)
        readings(trace, throttled, 2300 * MS)
        readings(trace, [(end, 50 * MS) for end, _ in throttled], 2300 * MS, text="8")
    assert rows("vcpus", path)[0]["throttled_ns"] == 1600 * MS


def test_waits_outside_the_readings_are_charged_to_nobody(path):
    with Trace(path, schema=2) as trace:
        readings(trace, quota_of_a_fifth(trace), 1520 * MS, first=505 * MS, baseline=False)
    found = document("vcpus", path)
    [row] = found["rows"]
    assert (row["throttled_ns"], blamed(row)) == (720 * MS, {"hog": 18 * MS, "unknown": 902 * MS})
    assert any("first reading" in each for each in found["warnings"])


@pytest.mark.parametrize("limited", [False, True])
def test_a_vm_that_was_never_throttled_blames_the_task(path, limited):
    """In a snapshot the only facts may be those at the end."""
    with Trace(path, schema=2) as trace:
        wait(trace, MS, [(HOG, 800), (IDLE, 50)])
        if limited:
            trace.fact(SECOND, "cpu.throttled", 0, "7", pid=100)
        else:
            wait(trace, 5 * SECOND, [(HOG, 0)])
            trace.fact(6 * SECOND, "cgroup", pid=100)
    found = document("vcpus", path)
    [row] = found["rows"]
    assert (row["throttled_ns"], blamed(row)) == (0, {"hog": 800 * MS, "idle": 50 * MS})
    assert not doubts_quota(found)


@pytest.mark.parametrize("number, text", [(2**64 - 1, "7"), (5, ""), (0, "x -1 99999999999999 ")])
def test_senseless_facts_invent_no_time(path, number, text):
    with Trace(path, schema=2) as trace:
        quota_of_a_fifth(trace, 5)
        for n in range(10):
            trace.fact(n * 60 * MS, "cpu.period", number, text, pid=100)
            trace.fact(n * 60 * MS, "cpu.throttled", number * (n % 2), text, pid=100)
    [row] = rows("vcpus", path)
    assert row["throttled_ns"] + sum(blamed(row).values()) == row["preempted_ns"] == 410 * MS
