# SPDX-License-Identifier: GPL-2.0-only
"""Writing accesses to devices in a trace, and reading their names back."""

from .tool import IO, NPF, rows

PORTS = 0x10000


def touch(vcpu, addresses, time=100, duration=5, ports=True):
    """An exit that writes to each. Low addresses are ports."""
    for address in addresses:
        if ports and address < PORTS:
            vcpu.exit(time, IO)
            vcpu.emit(time + 1, "_pio", rw=1, port=address)
        else:
            vcpu.exit(time, NPF)
            vcpu.emit(time + 1, "kvm_mmio", type=2, gpa=address)
        vcpu.entry(time + duration)
        time += duration + 5


def named(trace, *arguments, events=("ioport", "mmio"), **options):
    """Each address's device and symbol."""
    return {row["id"]: (row["device"], row["symbol"]) for event in events
            for row in rows("report", trace, "--event", event, *arguments, **options)}
