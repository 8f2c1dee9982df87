# SPDX-License-Identifier: GPL-2.0-only
"""The rules of devices, on generated traces. test_planted.py has those that the lab recorded."""

import shlex
from dataclasses import dataclass
from typing import Optional

import pytest

from tracegen import Trace

from .tool import IO, MSR, NPF, document, run

LINUX, WINDOWS, UEFI = 0xffffffff81234567, 0xfffff80312345678, 0x7ee41234
ROUNDS, ROUND = 50, 1_000_000
BAR = 0xfe000000
REASONS = {"svm": {"port": IO, "mmio": NPF, "msr": MSR, "none": 100},
           "vmx": {"port": 30, "mmio": 49, "msr": 31, "none": 7},
           "arm64": {"mmio": 0x24}, "riscv": {"mmio": 23}}
MORE_NAMES = {"svm": {100: "vintr"}, "vmx": {49: "EPT_MISCONFIG", 7: "INTERRUPT_WINDOW"},
              "arm64": {}, "riscv": {23: "EXC_STORE_GUEST_PAGE_FAULT"}}
# As in Linux 6.1.
INHIBITS = {"DISABLE": 1, "HYPERV": 2, "ABSENT": 4, "PIT_REINJ": 0x100, "SEV": 0x200}


@dataclass
class Use:
    """An exit in each round, which takes this share of the vCPU's time."""

    space: str
    id: int = 0
    write: bool = False
    percent: float = 20
    vmm: bool = True
    rip: int = LINUX


def add_exit(vcpu, time, use, light):
    reason, ns = REASONS[vcpu.trace.isa_name][use.space], int(use.percent * ROUND / 100)
    if light:
        vcpu.access_span(time, reason, ns, use.space, None if use.space == "none" else use.id,
                         write=use.write, vmm=use.vmm, rip=use.rip)
        return ns
    vcpu.exit(time, reason, use.rip, scause=reason, stval=use.id, htval=use.id >> 2)
    if use.space == "port":
        vcpu.emit(time + 1, "_pio", rw=use.write, port=use.id, size=1, count=1)
    elif use.space == "mmio" and vcpu.trace.isa_name != "riscv":
        vcpu.emit(time + 1, "kvm_mmio", type=1 + use.write, gpa=use.id, len=4)
    elif use.space == "msr":
        vcpu.emit(time + 1, "_msr", write=use.write, ecx=use.id)
    if use.vmm:
        vcpu.emit(time + 2, "kvm_userspace_exit", reason=6)
    vcpu.entry(time + ns)
    return ns


def write(path, *uses, isa="svm", light=False, manager="qemu", regions=(), facts=(),
          inhibits: Optional[int] = None, names_inhibits=True):
    with Trace(path, isa, schema=2) as trace:
        trace.process(100, "firecracker" if manager == "firecracker" else "qemu-system-x86")
        for number, name in MORE_NAMES[isa].items():
            trace.row(trace.isa.table, number, name)
        for name, bit in INHIBITS.items() if names_inhibits else ():
            trace.row("x86_apicv_inhibits", bit, name)
        trace.declare("kvm_statedump_vm", "s32 vm_pid, u32 vm_id, string name, u64 apicv_inhibits")
        trace.emit(0, "kvm_statedump_vm", vm_pid=100, vm_id=1, name="web01",
                   apicv_inhibits=2**64 - 1 if inhibits is None else inhibits)
        for key, number, text in ("manager", 0, manager), *(("map.mmio", *r) for r in regions):
            trace.fact(1, key, number, text, pid=100)
        for key, text in facts:
            trace.fact(1, key, 0, text)
        for name in () if light else ("kvm_mmio", "kvm_userspace_exit", "sched_switch",
                                      *(["_pio", "_msr"] if trace.isa.arch == "x86" else [])):
            trace.declare(name)
        if isa == "riscv" and not light:
            trace.declare("_exit", f"u64 stval, u64 htval, {trace.events['kvm_riscv_exit']}")
        vcpu = trace.vcpu()
        if not light:
            vcpu.entry(10)
        for n in range(ROUNDS):
            time = (n + 1) * ROUND - int(sum(use.percent for use in uses) * ROUND / 100) - 1000
            for use in uses:
                time += add_exit(vcpu, time, use, light) + 10
    return path


def rules(path, *options):
    return [each["rule"] for each in document("explain", path, *options)["findings"]]


def only(path, rule):
    found = document("explain", path)["findings"]
    assert [each["rule"] for each in found] == [rule]
    return found[0]


def changes(finding, where=None):
    return "\n".join(fix["change"] for fix in finding["fixes"] if where in (None, fix["where"]))


def unchecked(path):
    return {each["rule"]: each["needs"] for each in document("explain", path)["unchecked"]}


E1000 = BAR, "131072 0 e1000-mmio e1000 (net1)"
NOTIFY = BAR + 0x3000, "4096 0 virtio-pci-notify-virtio-blk virtio-blk (disk0)"
ISR = BAR + 0x1000, "4096 0 virtio-pci-isr-virtio-net virtio-net"
VIRTIO_MMIO = BAR, "512 0 virtio-mmio virtio"
CAUSES = {
    "pm-timer": ("clocksource", Use("port", 0x608), None),
    "old-pm-timer": ("clocksource", Use("port", 0xb008), None),
    "hpet": ("clocksource", Use("mmio", 0xfed000f0), None),
    "windows-clock": ("clocksource", Use("port", 0x608, rip=WINDOWS), None),
    "com2": ("serial-console", Use("port", 0x2f8, True), None),
    "ide": ("emulated-disk", Use("port", 0x177), None),
    "ahci": ("emulated-disk", Use("mmio", BAR + 0x138, True), (BAR, "4096 0 ahci AHCI")),
    "lsi": ("emulated-disk", Use("mmio", BAR + 0x14), (BAR, "1024 0 lsi-mmio LSI SCSI")),
    "e1000": ("emulated-nic", Use("mmio", BAR + 0xc0), E1000),
    "rtl8139": ("emulated-nic", Use("mmio", BAR + 0x3e), (BAR, "256 0 rtl8139 rtl8139")),
    "doorbell": ("virtio-notify", Use("mmio", BAR + 0x3000, True), NOTIFY),
    "isr": ("virtio-notify", Use("mmio", BAR + 0x1000), ISR),
    "virtio-mmio": ("virtio-notify", Use("mmio", BAR + 0x60), VIRTIO_MMIO),
    "rtc": ("hyperv", Use("port", 0x71, rip=WINDOWS), None),
    "hpet-timer": ("hyperv", Use("mmio", 0xfed00108, True, rip=WINDOWS), None),
    "counter": ("hyperv", Use("msr", 0x40000020, vmm=False, rip=WINDOWS), None),
    "xapic": ("apic", Use("mmio", 0xfee000b0, True, vmm=False), None),
    "eoi": ("apic", Use("msr", 0x80b, True, vmm=False), None),
    "window": ("apic", Use("none", vmm=False), None),
    "unnamed": ("emulated-device", Use("mmio", BAR + 0xc0), None),
    "vga": ("emulated-device", Use("port", 0x3d4, True), None),
    "pic": ("emulated-device", Use("port", 0x20, True), None),
    "delay": ("emulated-device", Use("port", 0x80, True), None),
    "keyboard": ("emulated-device", Use("port", 0x64), None),
}


def plant(path, cause, **options):
    rule, use, region = CAUSES[cause]
    return only(write(path, use, regions=[region] if region else [], **options), rule)


@pytest.mark.parametrize("isa, light", [("svm", False), ("vmx", False), ("svm", True)])
@pytest.mark.parametrize("cause", CAUSES)
def test_each_cause_has_its_rule_its_time_and_a_command_that_runs(path, cause, isa, light):
    finding = plant(path, cause, isa=isa, light=light)
    assert finding["lost_ns"] == ROUNDS * ROUND // 5
    assert finding["share_percent"] == pytest.approx(20, abs=0.5)
    assert finding["evidence"] and finding["fixes"]
    assert all(fix["change"] and fix["price"] for fix in finding["fixes"])
    assert str(ROUNDS) in run(*shlex.split(finding["command"])[1:]).stdout


@pytest.mark.parametrize("cause, manager, change", [
    ("ide", "qemu", "if=virtio"), ("ide", "libvirt", "bus='virtio'"),
    ("ide", "proxmox", "--delete ideN"), ("ahci", "proxmox", "--delete sataN"),
    ("lsi", "qemu", "virtio-scsi-pci"), ("lsi", "libvirt", "model='virtio-scsi'"),
    ("lsi", "proxmox", "--scsihw virtio-scsi-single"),
    ("e1000", "libvirt", "<model type='virtio'/>"), ("e1000", "proxmox", "--netN virtio=MAC"),
    ("doorbell", "qemu", "-device virtio-blk-pci,ioeventfd=on"),
    ("doorbell", "libvirt", "ioeventfd='on'"), ("isr", "qemu", "virtio-net-pci,vectors="),
    ("rtc", "qemu", "hv-time,hv-vpindex,hv-synic,hv-stimer"), ("rtc", "libvirt", "hypervclock"),
    ("rtc", "proxmox", "--ostype win10"), ("xapic", "libvirt", "name='x2apic'"),
    ("unnamed", "libvirt", "record --libvirt"), ("unnamed", "proxmox", "/run/qemu-server/"),
    ("pic", "qemu", "kernel-irqchip=on"), ("com2", "libvirt", "<target type='virtio'/>")])
def test_the_fix_is_for_this_vms_manager_alone(path, cause, manager, change):
    finding = plant(path, cause, manager=manager)
    assert change in changes(finding, manager)
    assert {fix["where"] for fix in finding["fixes"]} <= {manager, "guest", "host"}


def test_proxmox_never_gives_a_running_vm_one_volume_twice(path):
    assert changes(plant(path, "ide", manager="proxmox")).startswith("qm wait VMID && qm set ")


def test_another_vmm_gets_none_of_qemus_options(path):
    finding = plant(path, "virtio-mmio", manager="firecracker")
    assert "QEMU" not in str(finding) and "virtio-pci" in changes(finding, "vmm")


@pytest.mark.parametrize("rip, linux, windows", [
    (LINUX, True, False), (WINDOWS, False, True), (0xc1234567, True, True), (0x1000, True, True)])
def test_the_clocks_fix_is_for_the_guests_system(path, rip, linux, windows):
    text = changes(only(write(path, Use("port", 0x608, rip=rip)), "clocksource"))
    assert ("kvm-clock" in text, "useplatformclock" in text, "hv-time" in text) == (
        linux, windows, windows)


@pytest.mark.parametrize("uses", [
    [Use("port", 0x608, rip=UEFI)], [Use("port", 0x608, rip=0xbfe41234)],
    [Use("port", 0xb008, rip=0xeb4c2)], [Use("port", 0x71, rip=UEFI)],
    [Use("port", 0x608, rip=0x7a31), Use("port", 0x20, True, 0.1, False, 0xd2f0)]])
def test_firmware_is_not_blamed_on_the_guests_clock(path, uses):
    finding = only(write(path, *uses), "emulated-device")
    assert "firmware" in finding["summary"] and "clock" not in changes(finding)


def test_a_guest_with_no_operating_system_is_not_called_firmware(path):
    write(path, Use("port", 0x510, rip=0x4295), Use("port", 0x608, rip=0x4260),
          manager="firecracker")
    assert sorted(rules(path)) == ["clocksource", "emulated-device"]
    assert "firmware" not in run("explain", path).stdout


def test_a_stock_trace(path):
    with Trace(path, stock=True, contexts=True) as trace:
        trace.vcpu().entry(1)
        for n in range(ROUNDS):
            add_exit(trace.vcpu(), (n + 1) * ROUND, Use("port", 0x608), light=False)
    only(path, "clocksource")


@pytest.mark.parametrize("msr, advised", [
    (0x40000020, {"hv-stimer"}), (0x400000b1, set()), (0x10, {"hv-time", "hv-stimer"})])
def test_enlightenments_in_use_are_not_advised(path, msr, advised):
    write(path, CAUSES["rtc"][1], Use("msr", msr, percent=0.1, vmm=False, rip=WINDOWS))
    text = changes(only(path, "hyperv"))
    assert {flag for flag in ("hv-time", "hv-stimer") if flag in text} == advised


@pytest.mark.parametrize("clock, advised", [("hpet", True), ("tsc", False), (None, True)])
def test_hyper_vs_page_needs_the_tsc_on_the_host(path, clock, advised):
    finding = plant(path, "counter", facts=[("parameter", f"clocksource={clock}")] if clock else [])
    assert ("echo tsc" in changes(finding, "host")) == advised
    assert "hv-time" not in changes(finding)


@pytest.mark.parametrize("isa, inhibits, setting, advised", [
    ("svm", 1, "kvm_amd.avic=N", {"avic=1"}),
    ("vmx", 1, "kvm_intel.enable_apicv=N", {"enable_apicv=1"}),
    ("svm", 0x102, "kvm_amd.avic=Y", {"hv-avic", "lost_tick_policy"}),
    ("svm", 0x200, "kvm_amd.avic=Y", set()), ("svm", None, "kvm_amd.avic=Y", set()),
    ("svm", None, "kvm_amd.avic=N", {"avic=1"})])
def test_the_apics_fix_follows_what_inhibits_it(path, isa, inhibits, setting, advised):
    finding = plant(path, "window", isa=isa, inhibits=inhibits, facts=[("parameter", setting)])
    assert {each for each in ("avic=1", "enable_apicv=1", "hv-avic", "lost_tick_policy", "x2apic",
                              "pv-eoi") if each in changes(finding)} == advised
    assert ("(SEV)" in str(finding["evidence"])) == (inhibits == 0x200)


@pytest.mark.parametrize("setting", ["Y", "N"])
def test_inhibits_with_no_names_are_given_as_a_number(path, setting):
    finding = plant(path, "window", inhibits=0x102, names_inhibits=False,
                    facts=[("parameter", f"kvm_amd.avic={setting}")])
    assert ("apicv_inhibits is 0x102" in str(finding["evidence"])) == (setting == "Y")
    assert ("avic=1" in changes(finding)) == (setting == "N")


def test_a_guest_on_x2apic_is_not_told_to_use_it(path):
    text = changes(plant(path, "eoi"))
    assert "kvm-pv-eoi" in text and "x2apic" not in text


@pytest.mark.parametrize("light", [False, True])
@pytest.mark.parametrize("isa, uart", [("arm64", 0x9000000), ("riscv", 0x10000000)])
def test_other_architectures(tmp_path, isa, uart, light):
    def trace(name, address, **options):
        return write(tmp_path / name, Use("mmio", address, True), isa=isa, light=light, **options)

    assert "1,0" in only(trace("uart", uart), "serial-console")["evidence"][0]
    only(trace("other-board", uart, manager="firecracker"), "emulated-device")
    only(trace("no-apic", 0xfee000b0), "emulated-device")
    only(trace("no-hpet", 0xfed000f0), "emulated-device")
    only(trace("doorbell", BAR + 0x3000, regions=[NOTIFY]), "virtio-notify")
    assert not {"clocksource", "hyperv", "apic"} & set(unchecked(tmp_path / "uart"))


@pytest.mark.parametrize("use, regions", [
    (Use("mmio", BAR + 0x3000, True, vmm=False), [NOTIFY]),
    (Use("mmio", BAR + 0x3000, True, vmm=False), []),
    (Use("port", 0x20, True, vmm=False), []), (Use("port", 0x608, percent=4), [])])
def test_what_kvm_serves_or_costs_little_is_no_finding(path, use, regions):
    assert rules(write(path, use, regions=regions)) == []


def test_a_map_names_the_card_and_its_lack_is_said(path, tmp_path):
    assert "0xfe000000" in plant(path, "unnamed")["summary"]
    assert all("--qmp" in unchecked(path)[rule]
               for rule in ("emulated-disk", "emulated-nic", "virtio-notify"))
    (tmp_path / "map").write_text("00000000-00000fff : Reserved\n00100000-0ffdffff : System RAM\n"
                                  "fe000000-fe01ffff : 0000:00:03.0\n  fe000000-fe01ffff : e1000\n")
    assert rules(path, "--map", tmp_path / "map") == ["emulated-nic"]


@pytest.mark.parametrize("starts, expected", [(2, ["emulated-disk"]),
                                              (0, ["emulated-disk", "emulated-device"])])
def test_ides_dma_ports_are_known_by_their_use(path, starts, expected):
    write(path, Use("port", 0x1f7, True), Use("port", 0xc044, True, 10),
          *[Use("port", 0xc040, True, 5)] * starts)
    assert rules(path) == expected


def test_causes_are_ranked_and_no_time_counts_twice(path):
    write(path, Use("port", 0x608, percent=10), Use("port", 0x3f8, True, 30),
          Use("port", 0x1f7, percent=20), Use("port", 0x64, percent=6))
    assert [(each["rule"], each["lost_ns"] * 100 // (ROUNDS * ROUND))
            for each in document("explain", path)["findings"]] == [
        ("serial-console", 30), ("emulated-disk", 20), ("clocksource", 10), ("emulated-device", 6)]


def test_an_old_span_has_no_address_and_says_so(path):
    with Trace(path) as trace:
        for n in range(ROUNDS):
            trace.vcpu().span(n * ROUND, IO, ROUND // 2)
    assert rules(path) == []
    assert {"clocksource", "serial-console", "emulated-disk", "emulated-device"} <= set(
        unchecked(path))


def test_a_doorbell_that_kvm_takes_is_healthy(path):
    result = document("explain", write(path, Use("mmio", BAR + 0x3000, True, 30, vmm=False),
                                       regions=[NOTIFY]))
    assert result["findings"] == result["unexplained"] == []


def test_a_rule_that_found_all_there_is_is_not_unchecked(path):
    write(path, Use("port", 0x1f7, True), Use("port", 0xc044, True),
          *[Use("port", 0xc040, True)] * 2)
    assert "emulated-disk" not in unchecked(path)
