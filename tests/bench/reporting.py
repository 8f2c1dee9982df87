# SPDX-License-Identifier: GPL-2.0-only
"""Time, memory and bytes of a report, beside `perf kvm stat report` on the same exits.

The exits are recorded in the lab, by all three at once. The reports run on this machine.
"""

import json
import re
import shutil
import subprocess
import time
from pathlib import Path
from typing import NamedTuple, Sequence

from lab import Host, LabError, Target
from lab.cache import TREE, progress

from .table import Ratio, print_table

RUNS = 9
VCPUS = 2
SESSIONS = {"spans": "vmexit_span", "pairs": "kvm_x86_entry,kvm_x86_exit"}


class Cost(NamedTuple):
    seconds: float
    mebibytes: float
    bytes_an_exit: float


def record(target: Target, exits: int, folder: Path) -> None:
    """Buffers hold a whole recording, so a slow consumer loses nothing."""
    share = exits // VCPUS // 10
    with Host(target, memory_mb=4096) as host, progress(f"recording {exits:,} exits"):
        for name, events in SESSIONS.items():
            host.run(f"""set -e
                lttng create {name} -o /tmp/bench/{name}
                lttng enable-channel -k kvm --subbuf-size 1M --num-subbuf 64
                lttng enable-event -k -c kvm '{events},kvm_statedump_*'
                lttng start""")
        host.run(f"""cd /tmp/bench && perf kvm -o perf.data stat record -a -m 64M -- \\
            kvm-guest --vcpus {VCPUS} --pin 0,1 --cpuid {7 * share} --msr-read {share} \\
            --hypercall {share} --port-write {share} >guest.json""", timeout=3600)
        host.run("lttng destroy --all")
        partial = folder.with_suffix(".partial")
        shutil.rmtree(partial, ignore_errors=True)
        host.get("/tmp/bench", partial).rename(folder)


def cost(command: Sequence[object], data: Path, exits: int) -> tuple[Cost, str]:
    """The best time of several runs, the peak memory, and what the command printed."""
    times = []
    for _ in range(RUNS):
        began = time.perf_counter()
        done = subprocess.run(["/usr/bin/time", "-f", "%M", *map(str, command)], text=True,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        times.append(time.perf_counter() - began)
        if done.returncode:
            raise LabError(f"{command[0]} failed:\n{done.stdout}")
    printed, _, kibibytes = done.stdout.rstrip().rpartition("\n")
    size = sum(file.stat().st_size for file in [data, *data.rglob("*")] if file.is_file())
    return Cost(min(times), int(kibibytes) / 1024, size / exits), printed


def measure(target: Target, exits: int, folder: Path) -> list[Ratio]:
    folder = folder / f"{target.name}-{exits}"
    if not folder.exists():
        record(target, exits, folder)
    counted = json.loads((folder / "guest.json").read_text())["exits"]

    def check(tool: str, reported: dict[str, int]) -> None:
        if {name: reported.get(name) for name in counted} != counted:
            raise LabError(f"the guest counted {counted}, but {tool} reports {reported}")

    perf, printed = cost(["perf", "kvm", "-i", folder / "perf.data", "stat", "report"],
                         folder / "perf.data", exits)
    check("perf", {name: int(count)
                   for name, count in re.findall(r"^ *(\w+) +(\d+) ", printed, re.M)})
    costs = {"perf kvm stat report": perf}
    for name in SESSIONS:
        costs[f"report, {name}"], printed = cost(
            [TREE / "build/lttng-kvm", "report", folder / name, "--format", "json"],
            folder / name, exits)
        check(name, {row["name"]: row["count"] for row in json.loads(printed)["rows"]})

    print_table([f"{exits:,} exits", "ms", "× perf", "MiB", "Bytes an exit"], [
        [name, f"{each.seconds * 1000:,.0f}", f"{each.seconds / perf.seconds:.2f}",
         f"{each.mebibytes:.0f}", f"{each.bytes_an_exit:.1f}"] for name, each in costs.items()])
    spans = costs["report, spans"]
    return [
        Ratio("report on spans, time", spans.seconds / perf.seconds, 1.0, "× perf"),
        Ratio("report on spans, memory", spans.mebibytes, 64, "MiB"),
        Ratio("bytes an exit, spans", spans.bytes_an_exit / perf.bytes_an_exit, 0.25, "× perf"),
    ]
