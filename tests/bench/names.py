# SPDX-License-Identifier: GPL-2.0-only
"""What the reports that name things cost beside `report`, on generated traces. It needs no lab.

Usage: PYTHONPATH=tests /usr/bin/python3 -m bench.names
"""

import json
import random
import re
import struct
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Callable, Iterator

from tracegen import Trace, Vcpu
from tracegen.bulk import PERIOD
from tracegen.ctf import Packet

from .reader import TOOL, costs
from .table import Ratio, print_ratios, print_table

SYMBOLS, ADDRESSES = 200_000, 1_000_000
VCPUS, ROUNDS_A_PACKET = 4, 1000
REPORTS = ["device", "code", "fault", "userspace", "irq", "wakeup"]
PID, HLT, NPF, KVM_EXIT_MMIO = 1000, 120, 1024, 6
TEXT, FUNCTION_SIZE = 0xffffffff81000000, 80
HALT_RIP = TEXT + SYMBOLS * FUNCTION_SIZE

# Each packet is a copy of the first, with new addresses in place of these. A round's exits all
# have the same code address.
CODE, DEVICE, PAGE = 0xc0dec0dec0dec0de, 0xdeb1cedeb1cedeb1, 0xfa017fa017fa0170
MARKS = re.compile(b"|".join(re.escape(struct.pack("<Q", each)) for each in (CODE, DEVICE, PAGE)))


def write_symbols(path: Path) -> None:
    lines = [f"{TEXT:x} T _stext"]
    lines += [f"{TEXT + n * FUNCTION_SIZE:x} {'tT'[n % 2]} subsystem_function_{n}"
              for n in range(SYMBOLS)]
    lines += [f"{HALT_RIP:x} T native_safe_halt", f"{HALT_RIP + 16:x} T _etext", ""]
    path.write_text("\n".join(lines))


def bare_round(vcpu: Vcpu, now: int, number: int, length: int) -> None:
    vcpu.handled(now, NPF, length, CODE)
    vcpu.handled(now + 40_000, NPF, length // 2, CODE)


def full_round(vcpu: Vcpu, now: int, number: int, length: int) -> None:
    """An MMIO write and a first touch. Every fourth goes to the VMM, and then the guest halts."""
    bare_round(vcpu, now, number, length)
    vcpu.emit(now + 100, "_page_fault", fault_address=DEVICE, error_code=0xf)
    vcpu.emit(now + 200, "kvm_mmio", type=2, len=4, gpa=DEVICE)
    vcpu.emit(now + 40_100, "_page_fault", fault_address=PAGE, error_code=0x6)
    if number % 4:
        return
    vcpu.emit(now + 300, "kvm_userspace_exit", reason=KVM_EXIT_MMIO)
    vcpu.emit(now + length - 100, "kvm_fpu", load=1)
    vcpu.handled(now + 60_000, HLT, 20_000, HALT_RIP)
    vector = 33 + number // 4 % 8
    vcpu.emit(now + 70_000, "_apic_accept_irq", apicid=vcpu.id, vec=vector)
    vcpu.emit(now + 75_000, "_vcpu_wakeup", ns=14_000, valid=1)
    vcpu.emit(now + 79_000, "_inj_virq", vector=vector)


def write_trace(path: Path, add_round: Callable[[Vcpu, int, int, int], None]) -> Counter[str]:
    """ADDRESSES rounds. Returns the exits of each function."""
    trace, chance = Trace(path), random.Random(0)
    trace.emit(0, "kvm_statedump_vm", vm_pid=PID, name="web01", nr_vcpus=VCPUS)
    if add_round is full_round:
        trace.declare("_page_fault", "u32 vcpu_id, u64 guest_rip, u64 fault_address,"
                                     "u64 error_code, s32 vm_pid, s32 vm_tid")
        trace.declare("_apic_accept_irq", "u32 apicid, u16 dm, u16 tm, u8 vec,"
                                          "s32 vm_pid, s32 vm_tid")
        trace.declare("_inj_virq", "u32 vector, u8 soft, u8 reinjected, s32 vm_pid, s32 vm_tid")
    for cpu in range(VCPUS):
        vcpu = trace.vcpu(PID, PID + 1 + cpu, id=cpu, cpu=cpu)
        for number in range(ROUNDS_A_PACKET):
            add_round(vcpu, 1000 + number * (PERIOD // ROUNDS_A_PACKET) + chance.randrange(1000),
                      number, min(1000 + int(chance.lognormvariate(7.5, 1)), 30_000))
    trace.write(path)
    offsets = chance.sample(range(SYMBOLS * FUNCTION_SIZE), ADDRESSES)
    unused = iter(offsets)

    def packets(body: bytearray) -> Iterator[Packet]:
        marks = [(mark.start(), struct.unpack("<Q", mark[0])[0]) for mark in MARKS.finditer(body)]
        for n in range(ADDRESSES // VCPUS // ROUNDS_A_PACKET):
            for at, mark in marks:
                if at in round_starts:
                    offset = next(unused)
                    values = {CODE: TEXT + offset, DEVICE: 0xc0000000 + 4 * offset,
                              PAGE: (1 << 32) + (offset << 12)}
                struct.pack_into("<Q", body, at, values[mark])
            yield Packet(n * PERIOD, (n + 1) * PERIOD, bytes(body), n)

    for cpu, stream in trace.channel.streams.items():
        body = trace.channel.encode(sorted(stream.events), 0)
        round_starts = set([mark.start() for mark in MARKS.finditer(body)
                            if mark[0] == struct.pack("<Q", CODE)][::2])
        trace.writer.write_stream(path / "kernel", trace.channel, cpu, packets(bytearray(body)))
    return Counter(f"subsystem_function_{offset // FUNCTION_SIZE}" for offset in offsets * 2)


def check_counts(command: list[str], truth: Counter[str]) -> None:
    rows = json.loads(subprocess.check_output([TOOL, *command, "--format", "json"]))["rows"]
    shown = {row["name"]: row["timed"] for row in rows if not row["halt"]}
    if (sum(shown.values()) != 2 * ADDRESSES or truth.most_common(1)[0][0] not in shown
            or any(count != truth[name] for name, count in shown.items() if name != "others")):
        sys.exit("bench: the counts of generated functions are wrong")


def measure_trace(folder: Path, kind: str, add_round: Callable[[Vcpu, int, int, int], None],
                  reports: list[str]) -> tuple[list[Ratio], list[list[str]]]:
    truth = write_trace(folder / kind, add_round)
    plain = ["report", str(folder / kind)]
    commands = {"report": plain, **{name: [*plain, "--event", name] for name in reports}}
    commands["code --symbols"] = [*commands["code"], "--symbols", f"web01:{folder}/kallsyms"]
    check_counts(commands["code --symbols"], truth)
    cost = dict(zip(commands, costs(list(commands.values()))))
    ratios, lines = [], []
    for what, (seconds, mebibytes) in cost.items():
        ratio = seconds / cost["report"][0]
        lines.append([kind, what, f"{seconds * 1000:,.0f} ms", f"{ratio:.2f}",
                      f"{mebibytes:.0f} MiB"])
        if what != "report":
            ratios += [Ratio(f"{what}, {kind}, time", ratio, 2, "× report"),
                       Ratio(f"{what}, {kind}, memory", mebibytes, 128, "MiB")]
    return ratios, lines


def measure() -> list[Ratio]:
    with tempfile.TemporaryDirectory() as name:
        write_symbols(Path(name, "kallsyms"))
        full = measure_trace(Path(name), "full", full_round, REPORTS)
        bare = measure_trace(Path(name), "bare", bare_round, ["code"])
    print_table(["Trace", "Report", "Time", "× report", "Peak memory"], full[1] + bare[1])
    return full[0] + bare[0]


if __name__ == "__main__":
    results = measure()
    print_ratios(results)
    sys.exit(not all(ratio.is_met for ratio in results))
