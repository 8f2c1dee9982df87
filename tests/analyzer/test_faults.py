# SPDX-License-Identifier: GPL-2.0-only
"""`report --event fault`."""

import json

import pytest

from tracegen import Trace

from .tool import CPUID, FIXTURES, NPF, by_name, document, pick, rows, run, summary

FAULT = "--event", "fault"
PAGE, STEP, LENGTH = 4096, 10**7, 1000
READ, WRITE, PROTECTED = range(3)
# The exit's reason, the event, its two fields, and the codes of those three kinds of fault.
ISAS = {
    "svm": (NPF, "_page_fault", "fault_address", "error_code", [0x4, 0x6, 0x7]),
    "vmx": (48, "_page_fault", "fault_address", "error_code", [0x181, 0x182, 0x1aa]),
    "arm64": (0x24, "_guest_fault", "ipa", "hsr", [0x92000007, 0x92000047, 0x9200004f]),
}


class Guest:
    def __init__(self, trace, unmaps=True, **where):
        self.trace, self.vcpu = trace, trace.vcpu(**where)
        for name in ["kvm_mmio"] + ["_unmap_hva_range"] * unmaps:
            trace.declare(name)

    def fault(self, page, kind=WRITE, inside=None, time=None, **values):
        reason, event, address, code, codes = ISAS[self.trace.isa_name]
        time = time or self.trace.end + STEP
        self.vcpu.handled(time, reason, LENGTH)
        self.vcpu.emit(time + 1, event, **{address: page * PAGE, code: codes[kind]})
        if inside:
            self.vcpu.emit(time + 2, inside, **values)


def unmap(trace, pages, task, pid=0):
    trace.process(task[0], task[1])
    trace.switch(trace.end + 1, 3, (0, "swapper"), task)
    trace.emit(trace.end + 1, "_unmap_hva_range", 3, end=pages * PAGE, vm_pid=pid, vm_tid=pid)


def counts(path, *options):
    return {name: row["count"] for name, row in by_name(path, *FAULT, *options).items()}


@pytest.mark.parametrize("isa", ISAS)
def test_each_kind_is_told_apart(path, isa, reader):
    with Trace(path, isa) as trace:
        guest = Guest(trace)
        for page in range(10):
            guest.fault(page, READ if page == 9 else WRITE)
        for _ in range(3):
            guest.fault(0xfee00, inside="kvm_mmio", type=2)
        for page in 0, 1, 2, 77:
            guest.fault(page, PROTECTED)
        guest.fault(9, PROTECTED)
        guest.fault(3, PROTECTED, "_unmap_hva_range", end=PAGE)
        guest.fault(20, inside="kvm_try_async_get_page")
        unmap(trace, 2, (40, "kswapd0"))
        for page in 4, 30, 31, 32:
            guest.fault(page)
        guest.vcpu.handled(trace.end + STEP, CPUID, LENGTH)
    truth = {"first touch": 11, "MMIO": 3, "dirty logging": 4, "dirty logging or copy on write": 1,
             "copy on write": 1, "read from swap or a file": 1, "taken away": 1,
             "first touch or taken away": 2}
    assert summary(path, *FAULT, reader=reader) \
        == {name: (count, count, count * LENGTH) for name, count in truth.items()}
    assert by_name(path, *FAULT)["taken away"]["caused_by"] == "kswapd0"
    assert len(rows("report", path, *FAULT, "-n", 2)) == 2
    assert max(map(len, run("report", path, *FAULT, "--by", "vcpu").stdout.splitlines())) <= 100


def test_without_unmappings_it_says_what_it_cannot_tell(path):
    with Trace(path) as trace:
        guest = Guest(trace, unmaps=False)
        guest.fault(1)
        guest.fault(1, PROTECTED)
    assert counts(path) == {"first touch": 1, "dirty logging or copy on write": 1}
    assert any("unmap_hva_range" in each for each in document("report", path, *FAULT)["warnings"])


def test_a_vmms_own_unmappings_cast_no_doubt(path):
    with Trace(path) as trace:
        guest = Guest(trace)
        guest.fault(1)
        unmap(trace, 2048, (100, "qemu"), pid=100)
        guest.fault(2)
        guest.fault(1)
    assert counts(path) == {"first touch": 2, "taken away": 1}


def test_a_retry_a_race_and_another_vm_take_no_page_away(path):
    with Trace(path) as trace:
        guest, sibling = Guest(trace), Guest(trace, tid=102, id=1, cpu=1)
        guest.fault(1, time=STEP)
        sibling.fault(1, time=STEP + 10)
        guest.fault(1, time=STEP + 2 * LENGTH)
        Guest(trace, pid=200, tid=201, cpu=2).fault(1)
    assert counts(path) == {"first touch": 4}


def test_a_pages_history_is_kept_whatever_the_filter(path):
    with Trace(path) as trace:
        Guest(trace).fault(1)
        Guest(trace, tid=102, id=1, cpu=1).fault(1)
    assert counts(path, "--vcpu", 1) == counts(path, "--begin", "15ms") == {"taken away": 1}


def test_a_fault_whose_events_may_be_lost_is_unknown(path):
    with Trace(path, schema=2) as trace:
        Guest(trace).fault(1, time=STEP)
        trace.cut(STEP + 10, STEP + 20, packets=1)
    assert counts(path) == {"unknown": 1}


@pytest.mark.parametrize("isa, truth", [
    ("vmx", {"MMIO": 1, "dirty logging": 1, "shadow paging": 1}), ("svm", {"shadow paging": 1})])
def test_intels_own_exits_count_only_on_intel(path, isa, truth):
    with Trace(path, isa) as trace:
        vcpu = Guest(trace).vcpu
        for n, reason in enumerate([0, 49, 62], 1):
            vcpu.handled(n * STEP, reason, LENGTH)
        vcpu.emit(STEP + 1, "_page_fault", error_code=2)
    assert counts(path) == truth


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda each: each.name)
def test_the_fixtures_mmio_is_the_guests_own_count(fixture):
    """Each vCPU rings its VMM once. Where there are no ports, MMIO stands in for them."""
    vcpus = len(json.loads((fixture / "guest.json").read_text())["vcpus"])
    has_ports = not fixture.name.startswith(("arm64", "riscv"))
    [row] = rows("report", fixture / "trace", *FAULT)
    each = 13 + 17 + (0 if has_ports else 7 + 11)
    # Without ports, the one access that the VMM delays is MMIO too.
    assert pick(row, "name count") == ("MMIO", vcpus * (each + 1) + (not has_ports))


def test_spans_alone_cannot_answer(path):
    with Trace(path) as trace:
        trace.vcpu().span(STEP, NPF, LENGTH)
    assert "without --light" in run("report", path, *FAULT, status=1).stderr
