# SPDX-License-Identifier: GPL-2.0-only
"""Where the added instructions go: one exit, single-stepped through QEMU's debugger port.

Sampling can't tell, as both tracepoints fire with interrupts off.
"""

import bisect
import socket
import tempfile
from collections import Counter
from pathlib import Path

from lab import Host, Target
from lab.cache import progress

from .recording import ways
from .table import print_table

# Called once for each of the guest's exits.
MARKER = "kvm_emulate_cpuid"
RIP_DIGITS = slice(16 * 16, 17 * 16)


class Debugger:
    """Just enough of GDB's remote protocol. Connecting stops the machine."""

    def __init__(self, path: Path) -> None:
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(30)
        self.socket.connect(str(path))
        self.received = b""
        self.ask("?")

    def reply(self) -> str:
        while b"#" not in self.received:
            self.received += self.socket.recv(4096)
        packet, _, self.received = self.received.partition(b"#")
        self.socket.sendall(b"+")
        return packet.partition(b"$")[2].decode()

    def ask(self, request: str) -> str:
        self.socket.sendall(f"${request}#{sum(request.encode()) % 256:02x}".encode())
        return self.reply()

    def step(self) -> int:
        self.ask("s")
        return int.from_bytes(bytes.fromhex(self.ask("g")[RIP_DIGITS]), "little")

    def run_to(self, address: int) -> None:
        self.ask(f"Z1,{address:x},1")
        self.ask("c")
        self.ask(f"z1,{address:x},1")

    def detach(self) -> None:
        self.ask("D")
        self.socket.close()


def functions_of_an_exit(host: Host, port: Path) -> Counter[str]:
    symbols = sorted((int(address, 16), name) for address, _, name, *_ in
                     map(str.split, host.run("grep ' [tT] ' /proc/kallsyms").stdout.splitlines()))
    marker = next(address for address, name in symbols if name == MARKER)
    host.run("rm -rf /tmp/sync && mkdir /tmp/sync && touch /tmp/sync/go.0")
    guest = host.start("kvm-guest --cpuid 1000 --until /tmp/sync/stop --sync /tmp/sync")
    host.wait_until("test -e /tmp/sync/ready.0")
    debugger = Debugger(port)
    debugger.run_to(marker)
    addresses = [marker, *iter(debugger.step, marker)]
    debugger.detach()
    guest.signal()
    guest.wait()
    return Counter(symbols[bisect.bisect(symbols, (address + 1,)) - 1][1]
                   for address in addresses if address >= symbols[0][0])


def measure(target: Target) -> None:
    with tempfile.TemporaryDirectory() as folder:
        port = Path(folder, "gdb")
        with Host(target, icount=True, qemu_args=["-gdb", f"unix:{port},server,wait=off"]) as host:
            for name, way in ways(host).items():
                if name.startswith(("ftrace", "perf", "bpftrace", "loaded")):
                    continue
                with progress(name), way:
                    functions = functions_of_an_exit(host, port)
                if name == "nothing":
                    bare = functions
                    continue
                added = functions - bare
                print_table([name, f"{added.total():,}"],
                            [[function, str(count)] for function, count in added.most_common()])
