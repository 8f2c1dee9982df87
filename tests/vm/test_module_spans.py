# SPDX-License-Identifier: GPL-2.0-only
"""vmexit_span, with more vCPUs than CPUs, vCPUs that sleep, and forced migration."""

import pytest

from moduletests.recording import EVERY_EXIT, LANES, Scratch, assert_counted, in_lane

DELAY_MS, HALT_US = 50, 2000
# Events that KVM fires between an exit and the next entry.
HANDLING = "kvm_userspace_exit,kvm_mmio,kvm_fpu,${E}vcpu_wakeup"


@pytest.fixture(scope="module", params=LANES)
def recorded(host, request, tmp_path_factory):
    with in_lane(host, request.param):
        return Scratch(host, tmp_path_factory.mktemp("spans")).record(f"""
            start_guest old {EVERY_EXIT} --rounds 2
            session alone
            channel spans vmexit_span
            lttng start
            run_round old 1
            lttng stop
            run_round old 2
            session both
            channel all "vmexit_span,${{E}}entry,${{E}}exit,{HANDLING}"
            lttng start
            guest crowd {EVERY_EXIT} --vms 2 --ids 0,1,5 --migrate 3 \\
                --halt-us {HALT_US} --delay-ms {DELAY_MS}
            lttng stop
            end_guest old
            cp old.sync/ready.1 old.json
        """)


@pytest.fixture(scope="module")
def trace(recorded):
    return recorded.trace("both")


@pytest.fixture(scope="module")
def guest(recorded):
    return recorded.guest("crowd")


def exits_with_spans(trace, target, tid):
    """For each span: the entry before its exit, the exit, the next entry, and the exit after."""
    events = trace.thread(tid)
    entries, exits, spans = ([event for event in events if event.name == name] for name in (
        target.event_prefix + "entry", target.event_prefix + "exit", "vmexit_span"))
    return list(zip(spans, entries[:-1], exits[:-1], entries[1:], exits[1:], strict=True))


def test_counts_equal_the_guests(trace, guest):
    assert_counted(trace, "vmexit_span", guest)


def test_spans_need_no_other_event(recorded):
    assert_counted(recorded.trace("alone"), "vmexit_span", recorded.guest("old"))


def test_each_span_describes_its_own_exit(trace, guest, target):
    pc = {"x86": "guest_rip", "arm64": "vcpu_pc", "riscv": "sepc"}[target.arch]
    moved = 0
    for vcpu in guest["vcpus"]:
        for span, _, exit, entry, _ in exits_with_spans(trace, target, vcpu["tid"]):
            assert (span.fields["reason"], span.fields["guest_rip"], span.cpu) == (
                exit.fields["reason"], exit.fields[pc], entry.cpu)
            moved += exit.cpu != entry.cpu
    assert moved or target.cpus == 1


def test_durations_agree_with_exit_to_entry_times(trace, guest, target):
    """Two probes never read the clock at one instant, so the bounds are the events around them."""
    for vcpu in guest["vcpus"]:
        handling = [event.time for event in trace.thread(vcpu["tid"])
                    if event.name != "vmexit_span"]
        for span, before, exit, entry, after in exits_with_spans(trace, target, vcpu["tid"]):
            inside = [time for time in handling if exit.time < time < entry.time] or [0]
            assert exit.time < span.time < after.time
            assert inside[-1] - inside[0] < span.fields["duration_ns"] < span.time - before.time


def test_sleep_and_the_vmms_delay_are_part_of_a_span(trace, guest):
    first = guest["vcpus"][0]
    durations = [span["duration_ns"] for span in trace.of("vmexit_span", vm_tid=first["tid"])]
    assert max(durations) >= DELAY_MS * 10**6
    assert sum(duration >= HALT_US * 1000 for duration in durations) > first["counts"]["halt"]
