# SPDX-License-Identifier: GPL-2.0-only
"""The statedump names VMs, their memory and devices, and the registers and calls in events."""

import json
import re
import shlex
import subprocess
from errno import E2BIG

import pytest

from cli_support import QEMU_X86, running
from lab.cache import TREE
from lab.kernel import debian_kernel
from moduletests.ctf import Trace
from moduletests.recording import Scratch

VM, SLOT, RANGE = (f"kvm_statedump_{name}" for name in ("vm", "memslot", "range"))
SECRET = "hunter2-swordfish"
WORK = "--cpuid 3 --msr-read 2 --msr-write 2 --hypercall 2 --port-write 2 --mmio-write 2"
# Each manager's arguments, and the name that it means by them.
MANAGERS = {
    "libvirt": ("-name guest=web,,01,debug-threads=on -S -object "
                f"secret,id=sec0,data={SECRET} -uuid 7c1d", "web,01"),
    "proxmox": (f"-id 104 -name mail.example,debug-threads=on -spice password={SECRET}",
                "mail.example"),
    "firecracker": (f"--api-sock /run/{SECRET} --id fc-551e --start-time-us 5", "fc-551e"),
    "late": (f"-append {SECRET}$(printf %020000d 0) --name 'база 1'", "база 1"),
}


def names_inhibits(target):
    """Linux 7.3 took the names of APICv's inhibits out of its headers."""
    return [*map(int, debian_kernel(target).release.split(".")[:2])] < [7, 3]


@pytest.fixture(scope="module")
def recorded(host, tmp_path_factory):
    """All but `young` and `spans` are older than the trace. `proxmox` is stopped, and a page of
    the arguments of `late` can't be read as it is mapped."""
    intel = host.target.kvm_module == "kvm_intel"
    return Scratch(host, tmp_path_factory.mktemp("names")).record(f"""
        start_guest libvirt {WORK} --devices --slots 3 --vcpus 2 --poll-ns 12345 --pin 0 \
            --comm qemu-kvm --ignore {MANAGERS["libvirt"][0]}
        start_guest proxmox --ignore {MANAGERS["proxmox"][0]}
        start_guest firecracker --vms 2 --ignore {MANAGERS["firecracker"][0]}
        start_guest late --protect --ignore {MANAGERS["late"][0]}
        kill -STOP $(<proxmox.pid)
        chrt -f -p 7 $(grep -oP '"tid": \\K\\d+' late.sync/ready.0)
        cp /sys/module/kvm/parameters/halt_poll_ns .
        taskset -cp $(<late.pid) | grep -o '[^ ]*$' >cpus
        if [ "$E" = kvm_x86_ ]; then
            for file in /sys/kernel/debug/kvm/$(<libvirt.pid)-*/pages_4k; do
                [ ! -e $file ] || cp $file .
            done
            cp /sys/module/kvm_*/parameters/{"enable_apicv" if intel else "avic"} apicv
        fi

        session stock
        lttng enable-event -k 'kvm_*'
        lttng start
        run_round libvirt 1
        start_guest young -name young
        await_row stock 'name = "young"'
        lttng destroy
        end_guest young

        session light
        lttng enable-event -k 'vmexit_span,{VM}'
        lttng start
        start_guest spans --cpuid 1 -name spans
        run_round spans 1
        await_row light 'name = "spans"'
        lttng destroy
    """)


@pytest.fixture(scope="module")
def stock(recorded):
    """The first chunk has the statedump, and the round of `libvirt`."""
    return recorded.chunks("stock")[0]


def guest(recorded, name):
    return json.loads((recorded.local / f"{name}.sync/ready.0").read_text())


def rows(recorded, trace, event, name):
    return trace.of(event, vm_pid=guest(recorded, name)["pid"])


def values(found, *fields):
    return {tuple(row[field] for field in fields) for row in found}


@pytest.fixture(scope="module")
def decoded(stock):
    return subprocess.check_output(["python3", TREE / "examples/decode.py", stock.folder],
                                   text=True)


@pytest.mark.short
def test_a_script_that_knows_nothing_of_kvm_names_a_vm_and_its_registers(target, decoded):
    """The guest's source has these numbers, and the processors' manuals their names."""
    expected = {
        "x86": ["kvm_x86_msr ecx=MSR_IA32_MCG_STATUS", "kvm_x86_cpuid function=VENDOR",
                "kvm_x86_hypercall nr=KVM_HC_VAPIC_POLL_IRQ"],
        "arm64": ["kvm_arm64_hvc_arm64 r0=ARM_SMCCC_VERSION_FUNC_ID",
                  "kvm_arm64_handle_sys_reg hsr=OSLSR_EL1",
                  "kvm_arm64_guest_fault hsr=TRANSLATION_L. class=DABT_LOW"],
        "riscv": ["kvm_riscv_exit .*scause=EXC_SUPERVISOR_SYSCALL.*"],
    }[target.arch]
    for line in expected:
        assert re.search(f"^{line} vm='web,01'$", decoded, re.M), line


@pytest.mark.arch("x86")
def test_a_faults_flags_are_those_of_this_processor(target, decoded):
    """The guest's first write to its MMIO page finds nothing mapped."""
    last = "GVA_VALID|GVA_TRANSLATED" if target.kvm_module == "kvm_intel" else "USER|GUEST_FINAL"
    if target.release == "bullseye":  # The event has only 32 bits of the code there.
        last = "USER"
    assert f"kvm_x86_page_fault error_code=WRITE|{last} " in decoded


@pytest.mark.arch("x86")
def test_the_tables_agree_with_the_manuals(stock, target):
    tables = stock.tables()

    def table(event, field):
        (name,) = {row["table"] for row in stock.of("kvm_statedump_enum_field", event=event,
                                                    field=field)}
        return tables[name]

    msrs = table("kvm_x86_msr", "ecx")
    # Linux 5.10's headers have two names for it.
    deadline = "MSR_IA32_TSCDEADLINE" if target.release == "bullseye" else "MSR_IA32_TSC_DEADLINE"
    assert {0x1: "MSR_IA32_P5_MC_TYPE", 0x10: "MSR_IA32_TSC", 0x8b: "MSR_IA32_UCODE_REV",
            0x186: "MSR_P6_EVNTSEL0", 0x309: "MSR_CORE_PERF_FIXED_CTR0",
            0x6e0: deadline, 0x80b: "X2APIC_EOI", 0x827: "X2APIC_IRR7",
            0x830: "X2APIC_ICR", 0x838: "X2APIC_TMICT", 0x40000020: "HV_X64_MSR_TIME_REF_COUNT",
            0x4b564d03: "MSR_KVM_STEAL_TIME", 0xc0000082: "MSR_LSTAR",
            0xc0000084: "MSR_SYSCALL_MASK", 0xc0010202: "MSR_F15H_PERF_CTL1"
            }.items() <= msrs.items()
    # Values of the headers' bit numbers and masks.
    assert not {0x2, 0xc, 0x1d, 0x1f, 0x100, 0xffc} & msrs.keys()
    assert table("kvm_x86_apic", "reg")[0xb0] == "APIC_EOI"
    assert table("kvm_x86_hypercall", "nr")[10] == "KVM_HC_SEND_IPI"
    assert table("kvm_x86_hv_hypercall", "code")[8] == "HVCALL_NOTIFY_LONG_SPIN_WAIT"
    if not names_inhibits(target):
        assert "x86_apicv_inhibits" not in tables
        return
    assert table(VM, "apicv_inhibits")[2] == "HYPERV"
    if target.release != "bullseye":  # The event came in Linux 5.18.
        assert table("kvm_x86_apicv_inhibit_changed", "inhibits")[2] == "HYPERV"


@pytest.mark.parametrize("manager", MANAGERS)
def test_a_vm_has_its_managers_name(recorded, stock, manager):
    assert values(rows(recorded, stock, VM, manager), "name") == {(MANAGERS[manager][1],)}


def test_no_other_argument_enters_the_trace(recorded):
    files = [path for name in ("stock", "light") for path in (recorded.local / name).rglob("*")]
    everything = b"".join(path.read_bytes() for path in files if path.is_file())
    assert b"mail.example" in everything
    assert SECRET.encode() not in everything and b"debug-threads" not in everything


def test_only_vms_have_rows_and_each_has_its_vcpus_id(recorded):
    (first, *_) = recorded.chunks("stock")
    old = {guest(recorded, name)["pid"] for name in MANAGERS}
    vms = {vm for vm in values(first.of(VM), "vm_pid", "vm_id")
           if vm[0] != guest(recorded, "young")["pid"]}
    assert vms == values(first.of("kvm_statedump_vcpu"), "vm_pid", "vm_id")
    assert {pid for pid, _ in vms} == old and len(vms) == len(old) + 1


@pytest.mark.parametrize("name, session, event", [("young", "stock", "exit"),
                                                  ("spans", "light", None)])
def test_a_vm_younger_than_the_trace_gets_one_row(recorded, target, name, session, event):
    chunks = recorded.chunks(session)
    (row,) = (row for trace in chunks for row in rows(recorded, trace, VM, name))
    exits = [hit for trace in chunks for hit in rows(
        recorded, trace, target.event_prefix + event if event else "vmexit_span", name)]
    assert (row["name"], row["process"], row["nr_vcpus"]) == (name, "kvm-guest", 1)
    assert values(exits, "vm_id") == {(row["vm_id"],)}


def test_a_vms_settings(recorded, stock, target):
    tuned, plain = (rows(recorded, stock, VM, name)[0] for name in ("libvirt", "late"))
    assert (tuned["process"], tuned["nr_vcpus"], tuned["halt_poll_ns"]) == ("qemu-kvm", 2, 12345)
    assert plain["halt_poll_ns"] == int((recorded.local / "halt_poll_ns").read_text())
    pages = tuple(tuned[f"pages_{size}"] for size in ("4k", "2m", "1g"))
    if target.arch == "x86":
        if (recorded.local / "pages_4k").exists():
            assert pages == (int((recorded.local / "pages_4k").read_text()), 0, 0) and pages[0]
        else:  # KVM counts them from Linux 5.15.
            assert target.release == "bullseye" and pages == (2**64 - 1,) * 3
        pause, cstate = 4, 8  # KVM itself turns the first off where it has no pause filter.
        assert [row["disabled_exits"] & ~pause for row in (tuned, plain)] == [cstate, 0]
        if not names_inhibits(target):
            return
        inhibits = {symbol for bit, symbol in stock.tables()["x86_apicv_inhibits"].items()
                    if plain["apicv_inhibits"] & bit}
        # It has no APIC in the kernel. With APICv off, that is a reason from Linux 5.16 to 6.9.
        assert ("ABSENT" in inhibits) == (target.release == "bookworm")
        assert bool(inhibits & {"DISABLE", "DISABLED"}) == (
            (recorded.local / "apicv").read_text() in ("N\n", "0\n"))
    else:
        assert {*pages, tuned["apicv_inhibits"]} == {2**64 - 1}
        assert tuned["disabled_exits"] == 2**32 - 1


def test_a_vcpus_row_has_its_cpus_and_priority(recorded, stock, target):
    pinned, free = (values(rows(recorded, stock, "kvm_statedump_vcpu", name),
                           "nr_cpus", "cpus", "rt_priority") for name in ("libvirt", "late"))
    assert pinned == {(1, "0", 0)}
    assert free == {(target.cpus, (recorded.local / "cpus").read_text().strip().replace(",", "-"),
                     7)}


def test_the_slots_are_those_that_the_vmm_made(recorded, stock):
    assert values(rows(recorded, stock, SLOT, "libvirt"), "slot", "gpa", "size", "flags") == {
        (0, 0, 1 << 20, 0), (1, 0x10000000, 4096, 2), (2, 0x10001000, 4096, 1),
        (3, 0x10002000, 4096, 0)}
    (use,) = values(stock.of("kvm_statedump_enum_field", event=SLOT), "field", "table", "is_flags")
    assert (use[0], stock.tables()[use[1]][2], use[2]) == ("flags", "KVM_MEM_READONLY", 1)


def test_the_ranges_are_those_that_kvm_serves(recorded, stock, target):
    expected = {("mmio", 0x20000000, 4, "ioeventfd"), ("mmio", 0x20001000, 0, "ioeventfd"),
                ("mmio", 0x20002000, 0x100, "coalesced")} | {
        "x86": {("pio", 0xc050, 2, "ioeventfd"), ("pio", 0x20, 2, "pic"), ("pio", 0xa0, 2, "pic"),
                ("pio", 0x4d0, 2, "pic"), ("pio", 0x40, 4, "pit"), ("pio", 0x61, 4, "speaker"),
                ("mmio", 0xfec00000, 0x100, "ioapic"), ("mmio", 0xfee00000, 4096, "lapic")},
        "arm64": {("mmio", 0x8000000, 0x10000, "vgic"), ("mmio", 0x80a0000, 0x20000, "vgic"),
                  ("mmio", 0x80c0000, 0x20000, "vgic")},
        "riscv": set(),
    }[target.arch]
    found = rows(recorded, stock, RANGE, "libvirt")
    assert values(found, "space", "address", "length", "device") == expected
    assert len(found) == len(expected) * len(rows(recorded, stock, VM, "libvirt"))
    assert not rows(recorded, stock, RANGE, "late")


def test_plain_babeltrace_shows_addresses_in_hex(recorded, target):
    text = "".join(subprocess.check_output(["babeltrace2", recorded.local / name], text=True)
                   for name in ("stock", "light"))
    expected = [f"{SLOT}: .* gpa = 0x10000000,", "vmexit_span: .* guest_rip = 0x4[0-9A-F]{3},"] + {
        "x86": ["kvm_x86_msr: .* ecx = 0x17A,", "kvm_x86_pio: .* port = 0x510,",
                "kvm_x86_exit: .* guest_rip = 0x4", "kvm_mmio: .* gpa = 0x100000,"],
        "arm64": ["kvm_arm64_exit: .* vcpu_pc = 0x4", "kvm_arm64_guest_fault: .* ipa = 0x100"],
        "riscv": ["kvm_riscv_exit: .* sepc = 0x4"],
    }[target.arch]
    assert [pattern for pattern in expected if not re.search(pattern, text)] == []


@pytest.mark.not_target("amd-bullseye")  # whose KVM allows fewer slots than we do
def test_a_request_writes_rows_and_too_many_slots_are_a_gap(host, tmp_path):
    """The flight recorder often asks for the vCPUs, so that request leaves the VMs out."""
    trace = Scratch(host, tmp_path).record(f"""
        session trace
        channel rows {VM},{SLOT},kvm_statedump_gap
        lttng start
        start_guest large --slots 512 --comm nameless
        echo vcpus >/dev/lttng-kvm
        echo vms >/dev/lttng-kvm
        lttng stop
    """).trace("trace")
    assert [(row["name"], row["process"]) for row in trace.of(VM)] == [("", "nameless")]
    assert len(values(trace.of(SLOT), "slot")) == 512
    assert values(trace.of("kvm_statedump_gap"), "event", "error") == {(SLOT, -E2BIG), (SLOT, 0)}


@pytest.mark.target(*QEMU_X86)
@pytest.mark.triggers
def test_each_snapshot_and_a_relayed_trace_name_the_vm(host, tmp_path):
    """Each ring wraps before each snapshot, which overwrites the statedump's rows. None wraps
    while a snapshot is taken: that would overwrite the rows that were written for it."""
    wrap = "for cpu in 0 1; do taskset -c $cpu kvm-guest --cpuid 3000 -name guest=wrap; done"
    scratch = Scratch(host, tmp_path)
    guest_options = "--devices --delay-ms 1200 --rounds 2 -name guest=web01"
    with running(host, f"cd {scratch.remote} && exec kvm-guest --sync . {guest_options}"):
        host.wait_until(f"test -e {scratch.remote}/ready.0")
        with running(host, "lttng-kvm record --snapshot-on 1s --snapshot-every 10h --buffer-size "
                     f"64K -o {scratch.remote}/flight", "Ctrl-C") as record:
            scratch.run(f"{wrap}; touch go.0")
            record.wait_for("Snapshot ")
            scratch.run(f"{wrap}; touch go.1")
            host.wait_until(f"test -e {scratch.remote}/ready.2")
            record.signal("INT")
            record.wait()
        relayd = shlex.join(["lttng-relayd", "-C", "tcp://127.0.0.1:5342", "-D",
                             "tcp://127.0.0.1:5343", "-L", "tcp://127.0.0.1:5344", "-o",
                             f"{scratch.remote}/relayed"])
        with running(host, relayd):
            host.wait_until(f"[ $(grep -cE ':({5342:X}|{5343:X}) \\S+ 0A' /proc/net/tcp) = 2 ]")
            host.run("lttng-kvm record --url net://127.0.0.1 --duration 1s")
    scratch.record("")
    traces = [Trace(path, lossy=True)
              for path in (*sorted((tmp_path / "flight").iterdir()), tmp_path / "relayed")]
    assert len(traces) == 3
    for trace in traces:
        assert values(trace.of(VM), "name") - {("wrap",)} == {("web01",)}
        assert trace.of(SLOT, slot=0) and trace.of(RANGE, device="ioapic")
        assert trace.of("kvm_statedump_enum", symbol="MSR_IA32_TSC_DEADLINE")
