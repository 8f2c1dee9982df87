# SPDX-License-Identifier: GPL-2.0-only
"""`report --event userspace`: why KVM returns to the VMM, and for how long."""

import errno
import json

import pytest

from tracegen import Trace
from tracegen.schema import ISAS

from .tool import FIXTURES, HLT, IO, by_name, pick, rows, run, summary

EXIT_IO, EXIT_HLT, EXIT_MMIO = 2, 5, 6
EVENT = "--event=userspace"


def leave(vcpu, time, reason=EXIT_IO, error=0):
    vcpu.emit(time, "kvm_userspace_exit", reason=reason, errno=-error)


@pytest.mark.parametrize("schema", [1, 2])
@pytest.mark.parametrize("isa", ISAS)
def test_reasons_are_named_by_the_trace_and_errors_by_themselves(path, isa, schema):
    with Trace(path, isa, schema=schema) as trace:
        trace.row("reasons", 77, "KVM_EXIT_OF_THE_FUTURE")
        trace.rule("kvm_userspace_exit", "reason", "reasons")
        vcpu = trace.vcpu()
        for n, (reason, error) in enumerate([(77, 0), (77, 0), (77, errno.EINTR), (78, 0),
                                             (77, errno.EFAULT), (EXIT_MMIO, 0)], 1):
            vcpu.handled(1000 * n, max(ISAS[isa].reasons), 100 + n)
            leave(vcpu, 1000 * n + 100, reason, error)
    assert summary(EVENT, path) == {
        "KVM_EXIT_OF_THE_FUTURE": (2, 2, 3), "signal": (1, 1, 3), "0x4e": (1, 1, 4),
        "error EFAULT": (1, 1, 5), "KVM_EXIT_MMIO": (1, 1, 6)}


def test_each_return_in_one_exit_lasts_until_the_next_kvm_run(path):
    """The first has another call in it that loads the FPU, and sleeps."""
    with Trace(path) as trace:
        vcpu = trace.vcpu()
        vcpu.handled(1000, IO, 9000)
        leave(vcpu, 2000)
        vcpu.emit(2100, "kvm_fpu", load=1)
        vcpu.emit(2200, "kvm_fpu", load=0)
        trace.switch(3000, 0, (101, "vcpu"), (5, "other"), asleep=True)
        trace.emit(3500, "sched_wakeup", tid=101)
        trace.switch(3700, 0, (5, "other"), (101, "vcpu"))
        vcpu.emit(5000, "kvm_fpu", load=1)
        vcpu.emit(5900, "kvm_fpu", load=0)
        leave(vcpu, 6000, EXIT_MMIO)
        vcpu.emit(6400, "kvm_fpu", load=1)
    found = by_name(EVENT, path)
    assert pick(found["KVM_EXIT_IO"], "total_ns vmm_ns asleep_ns preempted_ns kvm_ns") \
        == (3000, 2300, 500, 200, 0)
    assert pick(found["KVM_EXIT_MMIO"], "total_ns vmm_ns") == (400, 400)


def test_the_rest_of_a_halt_that_a_signal_broke_is_not_the_vmms(path):
    with Trace(path, "arm64") as trace:
        vcpu = trace.vcpu()
        vcpu.entry(500)
        vcpu.handled(1000, ISAS["arm64"].halt, 90_000)
        leave(vcpu, 2000, error=errno.EINTR)
        vcpu.emit(90_000, "_vcpu_wakeup", ns=87_000, waited=1)
    assert summary(EVENT, path) == {"signal": (1, 1, 1000)}


def test_halts_in_the_vmm_are_apart_and_vcpus_have_their_own_rows(path):
    with Trace(path) as trace:
        for id, (exit, reason) in enumerate([(IO, EXIT_IO), (HLT, EXIT_HLT)]):
            vcpu = trace.vcpu(tid=101 + id, id=id, cpu=id)
            vcpu.handled(1000, exit, 500 + id)
            leave(vcpu, 1100, reason)
    found = rows("report", EVENT, "--by=vcpu", path)
    assert [pick(row, "vcpu name halt total_ns") for row in found] \
        == [(0, "KVM_EXIT_IO", False, 400), (1, "KVM_EXIT_HLT", True, 401)]


def test_a_return_is_not_timed_across_a_loss_or_past_the_end(path):
    with Trace(path) as trace:
        vcpu = trace.vcpu()
        for time in 1000, 3000:
            vcpu.handled(time, IO, 1000)
            leave(vcpu, time + 100)
        trace.cut(3200, 3800, events=4)
        leave(vcpu, 5000)
    assert summary(EVENT, path) == {"KVM_EXIT_IO": (3, 1, 900)}


def test_without_entries_returns_are_only_counted(path):
    with Trace(path) as trace:
        for time in 1000, 2000:
            trace.vcpu().exit(time, IO)
            leave(trace.vcpu(), time + 100)
    assert summary(EVENT, path)["KVM_EXIT_IO"][:2] == (2, 0)
    assert "time in the VMM is unknown" in run("report", EVENT, path).stderr


def test_spans_alone_are_refused_with_what_to_record(path):
    with Trace(path) as trace:
        trace.vcpu().span(1000, IO, 10)
    assert "needs kvm_userspace_exit" in run("report", EVENT, path, status=1).stderr


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda each: each.name)
def test_real_returns_agree_with_the_guest_and_with_the_exits(fixture):
    vcpus = json.loads((fixture / "guest.json").read_text())["vcpus"]
    found = by_name(EVENT, fixture / "trace")
    accesses = sum(each["counts"].get(kind, 0) for each in vcpus
                   for kind in ("port_read", "port_write", "mmio_read", "mmio_write"))
    # Each vCPU also writes once to say that it is done.
    assert sum(row["count"] for name, row in found.items() if name != "signal") \
        == accesses + len(vcpus)
    assert sum(row["vmm_ns"] or 0 for row in found.values()) \
        == sum(row["vmm_ns"] or 0 for row in rows("report", fixture / "trace"))
