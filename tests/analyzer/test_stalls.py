# SPDX-License-Identifier: GPL-2.0-only
"""Stalls: open exits, late wake-ups, blocking, and who had the CPU."""

import resource

import pytest

from tracegen import EPOCH_NS, Trace

from .tool import CPUID, HLT, IO, SECOND, document, pick, rows, run

MS = 10**6
ME, HOG, IDLE = (101, "CPU 0/KVM"), (50, "hog"), (0, "swapper")
STOPPED, DEAD = 4, 0x10
KVM_EXIT_HLT, KVM_EXIT_INTR = 5, 10


def leave(trace, time, state):
    trace.emit(time, "sched_switch", prev_tid=ME[0], prev_comm=ME[1], prev_state=state)


def wake(trace, time, cpu=0):
    trace.emit(time, "sched_wakeup", tid=ME[0], target_cpu=cpu)


def end_at(trace, time):
    trace.emit(time, "sched_wakeup", tid=HOG[0])


def list_vcpus(trace, time, *vcpus, **values):
    trace.emit(time, "kvm_statedump_clock")
    for vcpu in vcpus:
        vcpu.emit(time, "kvm_statedump_vcpu", **values)


def blamed(row):
    return [pick(task, "name ns") for task in row["preempted_by"]]


# Recorded in the lab, around a Linux guest: web01 is pid 160, and db01 is 738.

def test_a_halt_that_is_slow_to_wake_comes_first(case, reader):
    found = rows("slowest", case("halt-stall"), reader=reader)
    for row in found[:2]:
        assert pick(row, "name open") == ("hlt", False)
        assert row["stall_ns"] == pytest.approx(0.8 * SECOND, rel=0.05)
        assert row["preempted_by"][0]["name"] == "rt-backup"
    assert found[2]["stall_ns"] < 50 * MS


def test_a_stopped_vm_is_hung_and_not_idle(case, reader):
    trace = case("hang")
    worst = rows("slowest", trace, reader=reader)[0]
    assert pick(worst, "open pid") == (True, 160)
    assert worst["stall_ns"] == pytest.approx(5 * SECOND, rel=0.05)
    row = rows("vcpus", trace, reader=reader)[0]
    assert row["blocked_ns"] == row["asleep_ns"] == pytest.approx(5 * SECOND, rel=0.05)
    assert pick(row, "open open_exit open_ns") == (True, "interrupt", worst["stall_ns"])
    assert "still open after 5." in run("slowest", trace).stdout
    assert "Still held up" in run("vcpus", trace).stdout


def test_a_vm_whose_events_were_filtered_out_gets_no_times(case):
    trace = case("hang")
    for command in "vcpus", "slowest":
        assert {row["pid"] for row in rows(command, trace)} == {160}


def test_a_task_has_the_name_under_which_it_ran(case):
    trace = case("flight-all")
    for command in "vcpus", "slowest":
        task = rows(command, trace)[0]["preempted_by"][0]
        assert pick(task, "name tid") == ("rt-backup", 608)
        assert task["ns"] > 0.8 * SECOND


def test_no_time_is_charged_after_the_last_event(case, reader):
    trace = case("acpi-pm")
    # The first KVM event and the last event of all, as babeltrace2 prints them.
    first, last = 1798519020_679565570, 1798519025_032288130
    [row] = rows("vcpus", trace, reader=reader)
    assert last - first - 20 * MS < row["total_ns"] <= last - first + 15 * MS
    assert not rows("slowest", trace, reader=reader)[0]["open"]


def test_a_guest_that_is_halted_throughout_is_a_vcpu(case):
    trace = case("idle-invisible")
    [row] = rows("vcpus", trace)
    assert pick(row, "pid vcpu blocked_ns open") == (160, 0, None, False)
    assert row["asleep_ns"] == row["total_ns"] > SECOND
    assert rows("slowest", trace) == []


def test_a_neighbour_is_named_with_its_vm(case):
    trace = case("neighbour")
    task = rows("vcpus", trace, "--pid", 160)[0]["preempted_by"][0]
    assert pick(task, "tid pid vm") == (742, 738, "qemu-system-x86")
    assert task["ns"] == pytest.approx(2.41 * SECOND, rel=0.01)
    assert ["742", "738", "qemu-system-x86", "2.41", "s"] in [
        line.split()[-5:] for line in run("vcpus", trace).stdout.splitlines()]


def test_a_guest_that_rarely_exits_is_in_the_guest(case, reader):
    [row] = rows("vcpus", case("guest-rarely-exits"), reader=reader)
    assert row["total_ns"] == pytest.approx(10 * SECOND)
    assert row["guest_ns"] > 0.999 * row["total_ns"]


# Generated.

@pytest.mark.parametrize("recorded", [True, False])
def test_a_waiting_vcpu_that_is_moved(path, recorded):
    with Trace(path) as trace:
        trace.switch(1, 1, IDLE, HOG)
        trace.vcpu().exit(9 * MS, CPUID)
        trace.switch(10 * MS, 0, ME, (60, "bystander"))
        if recorded:
            trace.emit(11 * MS, "sched_migrate_task", 1, tid=ME[0], dest_cpu=1)
        trace.switch(110 * MS, 1, HOG, ME)
        trace.vcpu(cpu=1).entry(111 * MS)
    for command in "vcpus", "slowest":
        found = document(command, path)
        assert blamed(found["rows"][0]) == (
            [("hog", 99 * MS), ("bystander", MS)] if recorded else [("unknown", 100 * MS)])
        assert any("sched_migrate_task" in each for each in found["warnings"]) != recorded


@pytest.mark.parametrize("load, unload", [(1, 2), (1, 9)])
def test_other_calls_that_load_the_fpu_are_the_vmms_time(path, load, unload):
    with Trace(path) as trace:
        vcpu = trace.vcpu()
        vcpu.exit(MS - 10, IO)
        vcpu.emit(MS - 5, "kvm_fpu", load=0)
        vcpu.emit(MS, "kvm_userspace_exit")
        vcpu.emit((1 + load) * MS, "kvm_fpu", load=1)
        vcpu.emit((1 + unload) * MS, "kvm_fpu", load=0)
        # A KVM_RUN that goes straight back to user space is KVM's.
        vcpu.emit(11 * MS, "kvm_fpu", load=1)
        vcpu.emit(11 * MS + 300, "kvm_fpu", load=0)
        vcpu.emit(11 * MS + 300, "kvm_userspace_exit")
        vcpu.emit(11 * MS + 300, "kvm_fpu", load=1)
        vcpu.entry(11 * MS + 320)
    for command in "vcpus", "slowest":
        assert pick(rows(command, path)[0], "kvm_ns vmm_ns") == (330, 10 * MS)


@pytest.mark.parametrize("reason, to_user, state, stalled", [
    (HLT, None, 1, False),
    (HLT, KVM_EXIT_HLT, 1, False),
    (HLT, KVM_EXIT_INTR, 1, True),
    (HLT, KVM_EXIT_INTR, STOPPED, True),
    (IO, 2, 1, True),
    (IO, 2, DEAD, False),
], ids=["idle", "idle-in-vmm", "paused", "stopped", "blocked", "ended"])
def test_which_open_exits_are_stalls(path, reason, to_user, state, stalled):
    with Trace(path) as trace:
        vcpu = trace.vcpu()
        trace.declare("kvm_fpu")
        vcpu.entry(1)
        vcpu.exit(MS, reason)
        if to_user == KVM_EXIT_INTR:
            trace.switch(2 * MS, 0, ME, IDLE, asleep=True)
            wake(trace, 900 * MS)
            trace.switch(900 * MS, 0, IDLE, ME)
            vcpu.emit(900 * MS, "_vcpu_wakeup", ns=899 * MS, waited=1)
        if to_user:
            vcpu.emit(900 * MS, "kvm_userspace_exit", reason=to_user)
        leave(trace, SECOND, state)
        end_at(trace, 3 * SECOND)
    stall = 3 * SECOND - (900 * MS if reason == HLT else MS)
    assert [pick(row, "open stall_ns") for row in rows("slowest", path)] \
        == [(True, stall)] * stalled
    assert pick(rows("vcpus", path)[0], "open blocked_ns") == (stalled, 2 * SECOND * stalled)


def test_a_halt_that_is_woken_and_still_waits(path):
    with Trace(path) as trace:
        trace.vcpu().entry(1)
        trace.vcpu().exit(MS, HLT)
        trace.switch(2 * MS, 0, ME, HOG, asleep=True)
        wake(trace, SECOND)
        end_at(trace, 3 * SECOND)
    [row] = rows("slowest", path)
    assert pick(row, "open halt stall_ns") == (True, True, 2 * SECOND)
    assert blamed(row) == [("hog", 2 * SECOND)]


def test_without_the_scheduler_a_hang_is_not_guessed(path):
    with Trace(path) as trace:
        trace.vcpu().exit(1, IO)
        trace.vcpu(tid=102, id=1).handled(SECOND, CPUID, 5)
    found = document("slowest", path)
    assert [row["name"] for row in found["rows"]] == ["cpuid"]
    assert any("hung from one that ended" in each for each in found["warnings"])


def test_an_open_exit_is_not_timed_across_a_loss(path):
    with Trace(path) as trace:
        trace.vcpu().entry(1)
        trace.vcpu().exit(2, IO)
        leave(trace, 3, 1)
        trace.cut(MS, 2 * MS, events=5)
        end_at(trace, SECOND)
    assert rows("slowest", path) == []


def test_spans_rank_a_halt_by_its_time_runnable(path, reader):
    with Trace(path, schema=2) as trace:
        vcpu = trace.vcpu()
        vcpu.span(1, HLT, 5 * SECOND, runnable_us=20)
        vcpu.span(6 * SECOND, HLT, SECOND, runnable_us=800_000)
        vcpu.span(8 * SECOND, IO, 18 * MS)
        vcpu.span(9 * SECOND, HLT, 2 * SECOND, runnable_us=2**32 - 1)
    assert [pick(row, "name stall_ns preempted_by")
            for row in rows("slowest", path, reader=reader)] \
        == [("hlt", 800 * MS, None), ("io", 18 * MS, None)]
    assert [row["stall_ns"] for row in rows("slowest", path, "--halts")] \
        == [20_000, None, 800 * MS, 18 * MS]


def test_rows_show_the_open_exits_of_a_light_recording(path, reader):
    with Trace(path, schema=2) as trace:
        hangs, hung, idle, ends, unused, resumes = (
            trace.vcpu(pid=pid, tid=pid + 1) for pid in range(100, 700, 100))
        for vcpu in hangs, hung, idle, ends, resumes:
            vcpu.count(7)
        list_vcpus(trace, MS, hung, ends, unused, resumes, state="vmm")
        hangs.span(2 * MS, CPUID, 5)
        hangs.count()
        list_vcpus(trace, 2 * SECOND, hung, ends, unused, resumes, state="vmm")
        resumes.span(3 * SECOND, CPUID, 4)
        list_vcpus(trace, 4 * SECOND, hung, unused, state="vmm")
        list_vcpus(trace, 4 * SECOND, hangs, state="vmm", open_ns=3 * SECOND, reason=IO)
        list_vcpus(trace, 4 * SECOND, idle, state="halted", open_ns=3 * SECOND, reason=HLT,
                   exit_flags=1)
        list_vcpus(trace, 4 * SECOND, resumes, state="guest")
    assert [pick(row, "pid name open stall_ns time_ns")
            for row in rows("slowest", path, reader=reader)] == [
        (200, None, True, 4 * SECOND - MS, EPOCH_NS + MS),
        (100, "io", True, 3 * SECOND, EPOCH_NS + SECOND),
        (100, "cpuid", False, 5, EPOCH_NS + 2 * MS),
        (600, "cpuid", False, 4, EPOCH_NS + 3 * SECOND)]
    assert "1. an exit from before the recording, still open" in run("slowest", path).stdout


def test_rows_give_the_state_of_vcpus_that_never_exit(path):
    with Trace(path, schema=2) as trace:
        for event in "_entry", "_exit", "sched_switch":
            trace.declare(event)
            trace.emit(0, "kvm_statedump_armed", event=trace.full_name(event), armed=1)
        states = {"guest": 100, "halted": 200, "vmm": 300}
        hidden = trace.vcpu(pid=400, tid=401)
        for time in MS, SECOND + MS:
            for state, pid in states.items():
                list_vcpus(trace, time, trace.vcpu(pid=pid, tid=pid + 1), state=state, exit_count=9)
            list_vcpus(trace, time, hidden, state="guest", exit_count=time // MS)
    assert [pick(row, "pid guest_ns asleep_ns blocked_ns open") for row in rows("vcpus", path)] == [
        (100, SECOND, 0, 0, False), (200, 0, SECOND, 0, False), (300, 0, SECOND, SECOND, True)]


def test_a_vm_that_record_filtered_out_is_no_stall(path):
    with Trace(path, schema=2) as trace:
        trace.declare("sched_switch")
        trace.fact(1, "start", text="default")
        trace.fact(1, "filter.pid", 100)
        trace.vcpu().handled(5, CPUID, 5)
        for time in MS, SECOND:
            list_vcpus(trace, time, trace.vcpu(), state="guest")
            list_vcpus(trace, time, trace.vcpu(pid=200, tid=201), state="vmm", exit_count=9)
        trace.fact(SECOND, "end")
    for command in "vcpus", "slowest":
        assert [row["pid"] for row in rows(command, path)] == [100]


def test_a_long_wait_among_many_switches_adds_up(path):
    with Trace(path) as trace:
        trace.vcpu().exit(1, CPUID)
        tasks = [ME, *[HOG, (60, "cron")] * 20000, ME]
        for n, pair in enumerate(zip(tasks, tasks[1:])):
            trace.switch(10 + 3 * n, 0, *pair)
        trace.vcpu().entry(SECOND)
    for command in "vcpus", "slowest":
        assert blamed(rows(command, path)[0]) == [("hog", 60000), ("cron", 60000)]


@pytest.mark.parametrize("output", ["json", "text"])
def test_8000_overcommitted_vcpus_fit_in_200_mib(path, output):
    def cap_memory():
        resource.setrlimit(resource.RLIMIT_AS, (200 * 2**20,) * 2)

    cpus, per_cpu = 100, 80
    with Trace(path) as trace:
        for cpu in range(cpus):
            vcpus = [trace.vcpu(10000 + 2 * n, 10001 + 2 * n, 0, cpu)
                     for n in range(cpu * per_cpu, (cpu + 1) * per_cpu)] * 2
            for n, (vcpu, following) in enumerate(zip(vcpus, vcpus[1:])):
                vcpu.entry(1000 * n + 1)
                vcpu.exit(1000 * n + 900, CPUID)
                trace.switch(1000 * n + 1000, cpu, (vcpu.tid, ME[1]), (following.tid, ME[1]))
    text = run("vcpus", path, "--format", output, preexec_fn=cap_memory).stdout
    assert text.count('"preempted_by"' if output == "json" else "%\n") == cpus * per_cpu


@pytest.mark.parametrize("schema", [1, 2])
def test_a_wait_that_comes_before_the_exits_tracepoint_is_in_that_exit(path, schema):
    """As with SVM on a fully preemptible Linux 6.1."""
    with Trace(path, schema=schema) as trace:
        vcpu = trace.vcpu()
        vcpu.handled(1 * MS, CPUID, 1 * MS)
        trace.switch(10 * MS, 0, ME, HOG)
        trace.switch(810 * MS, 0, HOG, ME)
        vcpu.handled(811 * MS, IO, 1 * MS)
        vcpu.handled(820 * MS, CPUID, 1 * MS)
    worst, *others = rows("slowest", path)
    assert pick(worst, "name time_ns duration_ns kvm_ns preempted_ns") == (
        "io", EPOCH_NS + 10 * MS, 802 * MS, 2 * MS, 800 * MS)
    assert blamed(worst) == [("hog", 800 * MS)]
    assert [row["duration_ns"] for row in others] == [MS, MS]
