# SPDX-License-Identifier: GPL-2.0-only
"""Whatever could hide an event is either dealt with or reported."""

import pytest

from moduletests.recording import EVERY_EXIT, LANES, Scratch, assert_counted, in_lane

MIRRORED = "kvm_userspace_exit"
KVM_EXIT_MMIO = 6


def assert_mirrored(trace, guest):
    """Each MMIO access reaches the VMM, and so does the doorbell that ends a round."""
    for vcpu in guest["vcpus"]:
        assert len(trace.of(MIRRORED, vm_tid=vcpu["tid"], reason=KVM_EXIT_MMIO, errno=0)) == (
            vcpu["mmio"]["reads"] + vcpu["mmio"]["writes"] + guest["rounds"])


@pytest.mark.not_target("intel")
@pytest.mark.parametrize("lane", LANES)
def test_cpus_that_come_on_line_are_counted_exactly(host, target, lane, tmp_path):
    """The CPU is off line at the start, and goes off line once more between the rounds."""
    with in_lane(host, lane):
        recorded = Scratch(host, tmp_path).record(f"""
            start_guest counts {EVERY_EXIT} --pin 1 --rounds 2
            session trace
            channel all "${{E}}exit,vmexit_span,{MIRRORED},kvm_statedump_gap"
            set_cpus 0
            lttng start
            set_cpus 1
            run_round counts 1
            set_cpus 0
            set_cpus 1
            run_round counts 2
            lttng stop
            end_guest counts
        """)
    trace, guest = recorded.trace("trace"), recorded.guest("counts")
    assert_counted(trace, target.event_prefix + "exit", guest)
    assert_counted(trace, "vmexit_span", guest)
    assert_mirrored(trace, guest)
    assert {event.cpu for event in trace.thread(guest["vcpus"][0]["tid"])} == {1}
    last = {(gap["event"], gap["cpu"]): gap["error"] for gap in trace.of("kvm_statedump_gap")}
    assert not any(last.values())


@pytest.mark.arch("x86")
@pytest.mark.not_target("intel")
def test_a_bpf_program_on_a_tracepoint_is_a_gap(host, tmp_path):
    """One session is running when the program arrives, and one starts later."""
    recorded = Scratch(host, tmp_path).record(f"""
        session early
        channel all '{MIRRORED},kvm_fpu,kvm_statedump_gap'
        lttng start
        bpftrace -e 'tracepoint:kvm:{MIRRORED} {{ printf("attached\\n"); }}' -B none >bpf &
        until grep -q attached bpf; do kvm-guest >/dev/null; kill -0 $!; done
        session late
        channel all '{MIRRORED},kvm_fpu,kvm_statedump_gap'
        lttng start
        lttng destroy late
        lttng destroy early
        kill -INT $!
        wait
    """)
    for name in ("early", "late"):
        gaps = recorded.trace(name).of("kvm_statedump_gap")
        assert {(gap["event"], gap["cpu"], gap["error"] < 0) for gap in gaps} == {
            (MIRRORED, -1, True)}, name


@pytest.mark.not_target("intel")
def test_a_daemon_that_may_not_make_counters_is_not_silent(host, tmp_path):
    host.stop_sessiond()
    try:
        host.run("setpriv --bounding-set -perfmon,-sys_admin lttng-sessiond --daemonize")
        recorded = Scratch(host, tmp_path).record(f"""
            start_guest counts {EVERY_EXIT}
            session trace
            channel all '{MIRRORED},kvm_statedump_gap'
            lttng start
            run_round counts 1
            end_guest counts
        """)
    finally:
        host.stop_sessiond()
        host.start_sessiond()
    trace = recorded.trace("trace")
    if not any(gap["error"] for gap in trace.of("kvm_statedump_gap", event=MIRRORED)):
        assert_mirrored(trace, recorded.guest("counts"))
