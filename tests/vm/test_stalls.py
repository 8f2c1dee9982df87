# SPDX-License-Identifier: GPL-2.0-only
"""Stalls that the test plants, against the kernel's own accounts and the quota that it set."""

import contextlib
import json

import pytest

from cli_support import QEMU_X86, analyze, event_names, running
from host_causes import CGROUPS, REAL_TIME_HOG, SPINNER, THROTTLED, innocent_task, quota
from lab import Host, LinuxGuest
from planting import record

pytestmark = pytest.mark.target(*QEMU_X86)

SECOND = 10**9


def share_of(row, name):
    return sum(task["ns"] for task in row["preempted_by"] if task["name"] == name) / row["total_ns"]


def throttling(host, limited):
    """Returns a function that gives the share of the time since now that was throttled.

    That is the quota's, if the VM gets its CPU as soon as it may. With the checkers, and a tick of
    10 ms, it doesn't. There the share is the one that the kernel counts.
    """
    def read():
        stat = dict(map(str.split, host.run(
            f"cat {CGROUPS}/{limited}/cpu.stat /proc/uptime | sed '$s/ .*//; $s/^/now /'"
        ).stdout.splitlines()))
        return (int(stat.get("throttled_time") or 1000 * int(stat["throttled_usec"])),
                float(stat["now"]) * SECOND)

    def share():
        throttled, now = read()
        return (throttled - before) / (now - began) if host.target.debug else THROTTLED

    before, began = read()
    return share


def assert_throttled(trace, share):
    found = analyze("vcpus", trace)
    [row] = found["rows"]
    print(f"throttled {row['throttled_ns'] / row['total_ns']:.1%} of {row['total_ns']} ns, "
          f"preempted {row['preempted_ns'] / row['total_ns']:.1%}, "
          f"backup-job {share_of(row, 'backup-job'):.1%}, unknown {share_of(row, 'unknown'):.1%}")
    assert row["throttled_ns"] == pytest.approx(share * row["total_ns"], rel=0.05)
    assert share_of(row, "backup-job") < 0.05 + max(THROTTLED - share, 0)
    assert row["throttled_ns"] + sum(task["ns"] for task in row["preempted_by"]) \
        == row["preempted_ns"]
    assert not any("ruled out" in warning for warning in found["warnings"])


def test_time_runnable_is_the_schedulers_own(host, tmp_path):
    trace = record(host, tmp_path, "-- sh -c 'kvm-guest --vcpus 4 --port-write 6000 --migrate 100 "
                                   ">/tmp/guest.json'")
    vcpus = json.loads(host.read("/tmp/guest.json"))["vcpus"]
    found = analyze("vcpus", trace)
    rows = {row["tid"]: row for row in found["rows"]}
    assert "sched_migrate_task" in event_names(trace)
    for vcpu in vcpus:
        row = rows[vcpu["tid"]]
        print(f"runnable {row['preempted_ns']} ns, schedstat {vcpu['schedstat']['wait_ns']} ns")
        assert vcpu["migrations"] >= 60
        assert row["preempted_ns"] == pytest.approx(vcpu["schedstat"]["wait_ns"], rel=0.05)
        assert share_of(row, "unknown") == 0


def test_a_waiting_vcpu_that_is_moved_waits_for_the_task_on_its_new_cpu(host, tmp_path):
    host.write("/tmp/move", """set -e; cp /bin/dash /tmp/bystander; cp /bin/dash /tmp/culprit
        note() { echo ${EPOCHREALTIME/.} >>/tmp/times; }
        : >/tmp/times; note
        chrt -f 50 /tmp/bystander -c 'while :; do :; done' &
        chrt -f 50 taskset -c 1 /tmp/culprit -c 'while :; do :; done' &
        sleep 0.3; taskset -a -p 2 $1; note
        sleep 3; note; kill $(jobs -p)""")
    with running(host, f"exec {SPINNER} --pin 0") as vm:
        host.wait_until(f"grep -q KVM /proc/{vm.pid}/task/*/comm")
        trace = record(host, tmp_path, f"-- chrt -f 60 taskset -c 0 bash /tmp/move {vm.pid}")
    began, moved, ended = (int(us) * 1000 for us in host.read("/tmp/times").split())
    [row] = analyze("vcpus", trace)["rows"]
    bystander, culprit = (share_of(row, name) * row["total_ns"]
                          for name in ("bystander", "culprit"))
    print(f"bystander {bystander:.0f} ns of {moved - began}, "
          f"culprit {culprit:.0f} ns of {ended - moved}")
    # Real-time throttling leaves the vCPU a twentieth of the time.
    assert bystander <= moved - began and culprit > 0.75 * (ended - moved)


@pytest.mark.parametrize("limited, version, innocent, late", [
    ("slice/vm", 2, False, False),
    ("slice/vm", 2, True, True),
    ("slice", 2, True, False),
    ("slice", 1, True, False),
], ids=["own", "innocent-and-late", "parent", "v1"])
def test_time_throttled_is_the_quotas(host, tmp_path, limited, version, innocent, late):
    """The vCPU is moved to the other CPU each second. A late VM starts in the recording."""
    with contextlib.ExitStack() as stack:
        procs = stack.enter_context(quota(host, limited, version))
        if innocent:
            stack.enter_context(innocent_task(host))

        def start_recording():
            return stack.enter_context(running(
                host, "rm -rf /tmp/trace; exec lttng-kvm record -o /tmp/trace", "Recording to"))

        recorder = start_recording() if late else None
        vm = stack.enter_context(running(host, f"echo $$ >{procs}; exec {SPINNER}"))
        host.wait_until(f"grep -q KVM /proc/{vm.pid}/task/*/comm")
        recorder = recorder or start_recording()
        measure = throttling(host, limited)
        host.run(f"for n in $(seq 12); do taskset -a -p $((1 + n % 2)) {vm.pid}; sleep 1; done")
        share = measure()
        recorder.signal("INT")
        recorder.wait()
    assert_throttled(host.get("/tmp/trace", tmp_path), share)


def test_stalls_around_a_linux_guest(target, tmp_path):
    with Host(target, cpus=1) as host, LinuxGuest(host) as guest:
        host.run("cp /bin/bash /tmp/rt-backup")
        guest.run("while :; do :; done &")
        with quota(host, "slice") as procs, innocent_task(host):
            host.run(f"echo {guest.pid} >{procs}")
            measure = throttling(host, "slice")
            throttled = record(host, tmp_path / "throttled", "-d 8s")
            share = measure()
        # Only with cgroups mounted can `record` rule a quota out.
        host.run(f"mount -t cgroup2 none {CGROUPS}")
        guest.run("kill $!; while :; do usleep 20000; done &")

        host.write("/tmp/stall", f"sleep 1; {REAL_TIME_HOG} >/tmp/held; sleep 1")
        stalled = record(host, tmp_path / "stalled", "-- bash /tmp/stall")
        held_ns = int(host.read("/tmp/held")) * 1000
        stalled_light = record(host, tmp_path / "stalled-light", "--light -- bash /tmp/stall")

        stop = f"-- sh -c 'sleep 1; kill -STOP {guest.pid}; sleep 2'"
        stopped_light = record(host, tmp_path / "stopped-light", f"--light {stop}")
        host.run(f"kill -CONT {guest.pid}")
        stopped = record(host, tmp_path / "stopped", stop)
        hung = [record(host, tmp_path / f"hung{mode}", f"{mode} -d 2s") for mode in ("", "--light")]

    assert_throttled(throttled, share)

    # The guest's timer fires at some time while the hog runs.
    worst = analyze("slowest", stalled)["rows"][0]
    assert worst["preempted_by"][0]["name"] == "rt-backup"
    assert held_ns / 4 < worst["preempted_by"][0]["ns"] <= worst["preempted_ns"]
    # The hog can also take the CPU before the vCPU sleeps, which is no part of a halt's stall.
    assert held_ns / 4 < worst["stall_ns"] <= worst["duration_ns"] - worst["asleep_ns"]
    assert (worst["open"], worst["throttled_ns"]) == (False, 0)
    assert analyze("slowest", stalled_light)["rows"][0]["stall_ns"] > SECOND / 5
    [row] = analyze("vcpus", stalled)["rows"]
    assert row["blocked_ns"] < row["asleep_ns"] / 10

    for trace in stopped, stopped_light, *hung:
        worst = analyze("slowest", trace)["rows"][0]
        assert (worst["open"], worst["pid"]) == (True, guest.pid)
        assert worst["duration_ns"] > 1.5 * SECOND
    for trace in stopped, hung[0]:
        [row] = analyze("vcpus", trace)["rows"]
        assert row["open"] and row["blocked_ns"] > 1.5 * SECOND
