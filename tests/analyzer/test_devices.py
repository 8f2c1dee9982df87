# SPDX-License-Identifier: GPL-2.0-only
"""The names of devices, registers and calls, and the report by device."""

import csv

import pytest

from tracegen import Trace

from .accesses import named, touch
from .tool import CPUID, IO, MSR, TREE, by_name, document, pick, rows, run, summary

DEVICE = ("--event", "device")
NOTIFY = "4096 0 virtio-pci-notify-virtio-net virtio-net"


def serve(trace, device, address, length, space="mmio", pid=100, vm_id=1):
    trace.emit(0, "kvm_statedump_range", vm_pid=pid, vm_id=vm_id, space=space, address=address,
               length=length, device=device)


def test_a_pcs_fixed_devices_need_no_map(path):
    expected = {
        0x20: ("PIC", "command"), 0x43: ("PIT", "mode"), 0x64: ("keyboard controller", "command"),
        0x71: ("RTC", "data"), 0x177: ("IDE", "command"), 0x3f6: ("IDE", "control"),
        0x3f8: ("serial port", "transmit"), 0x3d4: ("VGA", "+0x24"), 0x511: ("fw_cfg", "data"),
        0x608: ("ACPI PM timer", "counter"), 0xb008: ("ACPI PM timer", "counter"),
        0xcfe: ("PCI config", "data"), 0xfec00010: ("IOAPIC", "register data"),
        0xfed000f0: ("HPET", "counter"), 0xfee00300: ("LAPIC", "APIC_ICR"),
        0xc000: (None, None), 0xfee01000: (None, None)}
    for name, options in {"ours": {}, "stock": {"stock": True, "contexts": True}}.items():
        with Trace(path / name, **options) as trace:
            touch(trace.vcpu(), expected)
        assert named(trace.path) == expected


def test_no_x86_name_is_given_on_arm64(path):
    with Trace(path, "arm64", schema=2) as trace:
        serve(trace, "vgic-v3-dist", 0x8000000, 0x10000)
        touch(trace.vcpu(), [0xfee000b0, 0xa0000, 0x3f8, 0x8000100], ports=False)
    assert named(path, events=["mmio"]) == {
        0xfee000b0: (None, None), 0xa0000: (None, None), 0x3f8: (None, None),
        0x8000100: ("GIC", "+0x100")}
    assert by_name(path, *DEVICE)["GIC"]["count"] == 1


def test_who_names_an_address_that_several_know(path, tmp_path, reader):
    with Trace(path, schema=2) as trace:
        for address in 0xfe003004, 0xfe007000:
            serve(trace, "ioeventfd", address, 0)
        serve(trace, "coalesced", 0xfe100000, 0x1000)
        serve(trace, "ioapic", 0xfec10000, 0x100)
        serve(trace, "pit", 0x40, 4, "pio")
        trace.fact(1, "map.mmio", 0xfe003000, NOTIFY, pid=100)
        trace.fact(1, "map.pio", 0xb000, "64 0 rtl8139 rtl8139", pid=100)
        trace.fact(1, "map.mmio", 0xfe200000, "16 32 some_region my device", pid=100)
        touch(trace.vcpu(), [0xfe003004, 0xfe007000, 0xfe100000, 0xfec10010, 0x43, 0xb008,
                             0xfe200004])
    expected = {
        0xfe003004: ("virtio-net", "queue 1 notify"), 0xfe007000: ("ioeventfd", "+0x0"),
        0xfe100000: (None, None), 0xfec10010: ("IOAPIC", "register data"), 0x43: ("PIT", "mode"),
        0xb008: ("rtl8139", "+0x8"), 0xfe200004: ("my device", "+0x24")}
    assert named(path, reader=reader) == expected
    # The maps came before this time.
    assert named(path, "--begin", "50ns") == expected
    (tmp_path / "map").write_text(
        "fe000000-fe003fff : virtio-pci-modern\nfe200000-fe200fff : mine\n")
    assert named(path, "--map", tmp_path / "map") == expected | {0xfe200004: ("mine", "+0x4")}


def test_a_malformed_fact_or_range_names_nothing(path):
    with Trace(path, schema=2) as trace:
        for text in "", "0 0 a b", "-1 0 a b", "16 0 a", f"{2**64 - 1} 0 a b", f"16 {2**40} a b":
            trace.fact(1, "map.mmio", 0xfe000000, text, pid=100)
        serve(trace, "lapic", 0xfe000000, 2**64 - 1)
        touch(trace.vcpu(), [0xfe000000])
    assert named(path, events=["mmio"]) == {0xfe000000: (None, None)}


@pytest.fixture
def two_vms(path):
    """Each has another device at one address, and both have IDE."""
    with Trace(path, schema=2) as trace:
        trace.fact(1, "map.mmio", 0xfe003000, NOTIFY, pid=100)
        trace.fact(1, "map.mmio", 0xfe000000, "131072 0 e1000-mmio e1000", pid=200)
        touch(trace.vcpu(), [0xfe003000] * 2 + [0x1f7] * 3 + [0x1f0, 0xc041, 0xc044])
        touch(trace.vcpu(200, 201, cpu=1), [0xfe003000, 0x1f7], duration=1000)
    return path


def test_maps_are_per_vm(two_vms):
    assert [pick(row, "name device count") for row in rows("report", two_vms, "--event", "mmio")] \
        == [("0xfe003000 write", "virtio-net", 2), ("0xfe003000 write", "e1000", 1)]
    assert [pick(row, "pid name count") for row in rows("report", two_vms, *DEVICE, "--by", "vm")] \
        == [(100, "IDE", 4), (100, "ports at 0xc040", 2), (100, "virtio-net", 2),
            (200, "IDE", 1), (200, "e1000", 1)]
    # Two traces need not have the same maps.
    assert [pick(row, "name old_count new_count")
            for row in rows("diff", two_vms, two_vms, "--event", "mmio")] \
        == [("0xfe003000 write", 3, 3)]


def test_a_device_has_its_registers_in_every_format(two_vms):
    report = document("report", two_vms, *DEVICE)
    ide, e1000, unknown, _ = report["rows"]
    assert pick(ide, "name device id count total_ns") == ("IDE", "IDE", None, 5, 1020)
    assert [pick(row, "name symbol count total_ns") for row in ide["registers"]] == [
        ("0x1f7 write", "command", 4, 1015), ("0x1f0 write", "data", 1, 5)]
    assert e1000["name"] == "e1000" and unknown["device"] is None
    assert [row["id"] for row in unknown["registers"]] == [0xc041, 0xc044]
    assert ["--map" in warning for warning in report["warnings"]] == [True]

    (first,) = rows("report", two_vms, *DEVICE, "-n", 1)
    assert (first["count"], [row["count"] for row in first["registers"]]) == (5, [4])
    lines = run("report", two_vms, *DEVICE).stdout.splitlines()
    at = next(number for number, line in enumerate(lines) if line.startswith("IDE "))
    assert lines[at + 1].startswith("  0x1f7 write") and "command" in lines[at + 1]
    table = csv.DictReader(run("report", two_vms, *DEVICE, "--format", "csv").stdout.splitlines())
    assert {row["name"]: row["count"] for row in table} == {
        "IDE": "5", "ports at 0xc040": "2", "virtio-net": "2", "e1000": "1"}


def test_an_exit_with_a_port_and_an_address_is_timed_once(path):
    with Trace(path) as trace:
        vcpu = trace.vcpu()
        vcpu.handled(100, IO, 50)
        vcpu.emit(110, "_pio", rw=0, port=0x1f0)
        vcpu.emit(120, "kvm_mmio", type=2, gpa=0xb8000)
        vcpu.emit(130, "kvm_mmio", type=2, gpa=0x1f0)
    assert summary(path, *DEVICE) == {"IDE": (1, 1, 50), "VGA": (1, 0, 0), "MMIO at 0x0": (1, 0, 0)}


def test_a_device_with_very_many_addresses_keeps_all_its_accesses(path):
    with Trace(path) as trace:
        touch(trace.vcpu(), [*range(0xa0000, 0xa0000 + 20000), 0x1f7, 0x1f7])
    assert summary(path, *DEVICE) == {"VGA": (20000, 20000, 100000), "IDE": (2, 2, 10)}


def test_a_recorded_guest_that_reads_the_pm_timer(case):
    trace = case("acpi-pm")
    assert [pick(row, "name count") for row in rows("report", trace, *DEVICE)] == [
        ("ACPI PM timer", 1140)]
    assert {name: row["symbol"] for name, row in by_name(trace, "--event", "msr").items()} == {
        "0x6e0 write": "MSR_IA32_TSC_DEADLINE", "0x80b write": "X2APIC_EOI"}


def test_the_traces_table_comes_before_our_list(path):
    with Trace(path) as trace:
        trace.row("msrs", 0x6e0, "THEIRS")
        trace.rule("_msr", "ecx", "msrs")
        trace.declare("_hv_hypercall", "u16 code, s32 vm_pid, s32 vm_tid")
        vcpu = trace.vcpu()
        vcpu.handled(10, MSR, 10)
        for msr in 0x6e0, 0x830, 0x819, 0x1234:
            vcpu.emit(11, "_msr", write=1, ecx=msr)
        vcpu.handled(30, CPUID, 10)
        vcpu.emit(31, "_cpuid", function=0x40000000)
        vcpu.emit(32, "_hypercall", nr=11)
        vcpu.emit(33, "_hv_hypercall", code=11)

    def symbols(event):
        return {name: row["symbol"] for name, row in by_name(path, "--event", event).items()}

    assert symbols("msr") == {"0x6e0 write": "THEIRS", "0x830 write": "X2APIC_ICR",
                              "0x819 write": "X2APIC_TMR1", "0x1234 write": None}
    assert symbols("cpuid") == {"0x40000000": "HYPERVISOR_SIGNATURE"}
    assert symbols("hypercall") == {"0xb": "KVM_HC_SCHED_YIELD", "0xb hyper-v": "HVCALL_SEND_IPI"}
    printed = run("print", path).stdout
    assert "ecx=0x6e0 (THEIRS)" in printed and "ecx=0x830 (X2APIC_ICR)" in printed


@pytest.mark.parametrize("fixture, title, events", [
    ("arm64", "arm64", "ioport msr cpuid"),
    ("riscv64", "RISC-V", "ioport msr cpuid hypercall mmio device")])
def test_a_report_says_that_it_does_not_apply(fixture, title, events):
    for event in events.split():
        said = run("report", TREE / f"tests/fixtures/{fixture}/trace", "--event", event,
                   status=1).stderr
        assert f"the {event} report doesn't apply to {title}: " in said and "x86" not in said


def test_the_reports_that_apply_to_arm64(path):
    trace = TREE / "tests/fixtures/arm64/trace"
    assert by_name(trace, "--event", "hypercall")["0x80000000"]["symbol"] \
        == "ARM_SMCCC_VERSION_FUNC_ID"
    assert sum(row["count"] for row in rows("report", trace, *DEVICE)) \
        == sum(row["count"] for row in rows("report", trace, "--event", "mmio")) > 0
    with Trace(path, "arm64") as spans:
        spans.vcpu().span(10, 1, 5)
    for event, name in ("hypercall", "kvm_arm64_hvc_arm64"), ("device", "kvm_mmio"):
        said = run("report", path, "--event", event, status=1).stderr
        assert name in said and "x86" not in said


def test_very_many_unnamed_pages_are_counted_by_the_mebibyte(path):
    with Trace(path) as trace:
        touch(trace.vcpu(), [0xfebc0000, *range(0xc0000000, 0xc0400000, 0x100), 0xfebc0000])
    assert {name: row["count"] for name, row in by_name(path, *DEVICE).items()} == {
        "MMIO at 0xfebc0000": 2,
        **{f"MMIO at {page:#x}": 16 for page in range(0xc0000000, 0xc0100000, 0x1000)},
        **{f"MMIO from {at:#x} to {at + 0xfffff:#x}": 4096
           for at in range(0xc0100000, 0xc0400000, 0x100000)}}
