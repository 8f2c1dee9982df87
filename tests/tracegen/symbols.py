# SPDX-License-Identifier: GPL-2.0-only
"""A small guest kernel's symbols, as kallsyms, System.map and vmlinux have them."""

import struct
from typing import Mapping

TEXT = 0xffffffff81000000
MODULES = 0xffffffffc0200000
# Each function's distance from the start of the kernel's code.
FUNCTIONS = {
    "_stext": 0, "startup_64": 0, "native_cpuid": 0x7e600, "native_write_msr": 0x7e900,
    "ktime_get": 0x7e930, "ioread8": 0x547c50, "memcpy": 0x547cc0, "acpi_pm_read": 0x7a6190,
    "acpi_pm_read_slow": 0x7a61a0, "schedule": 0xa61000, "native_safe_halt": 0xa61a50,
    "_raw_spin_lock": 0xa61a60, "_etext": 0xa62000,
}


def system_map(base: int = TEXT, functions: Mapping[str, int] = FUNCTIONS) -> str:
    return ("0000000000000000 D __per_cpu_start\n0000000001000000 A phys_startup_64\n"
            + "".join(f"{base + at:016x} T {name}\n" for name, at in functions.items()))


def kallsyms(base: int = TEXT, functions: Mapping[str, int] = FUNCTIONS) -> str:
    """A module's symbols are in no order."""
    return ("0000000000000000 A __per_cpu_start\n"
            + "".join(f"{base + at:016x} T {name}\n" for name, at in functions.items())
            + f"{MODULES + 0x100:x} t e1000_intr\t[e1000]\n"
              f"{MODULES + 0x2000:x} d e1000_driver\t[e1000]\n"
              f"{MODULES:x} t e1000_open\t[e1000]\n"
              f"{MODULES + 0x200:x} t e1000_xmit_frame\t[e1000]\n")


def vmlinux(base: int = TEXT, functions: Mapping[str, int] = FUNCTIONS,
            stripped: bool = False) -> bytes:
    """An ELF file with no code. Each function is 16 bytes long, and a mark has no size."""
    names, table = b"\0", bytes(24)
    for name, at in functions.items():
        is_mark = name in ("_stext", "_etext")
        table += struct.pack("<IBBHQQ", len(names), 0x10 if is_mark else 0x12, 0, 1, base + at,
                             0 if is_mark else 16)
        names += name.encode() + b"\0"
    section = struct.Struct("<IIQQQQIIQQ").pack
    sections = [bytes(64), section(0, 1, 6, base, 64, 0, 0, 0, 1, 0),
                section(0, 3, 0, 0, 64 + len(table), len(names), 0, 0, 1, 0),
                section(0, 2, 0, 0, 64, len(table), 2, 1, 8, 24)][:3 if stripped else 4]
    body = table + names + bytes(-len(names) % 8)
    return b"".join([struct.pack("<16sHHIQQQIHHHHHH", b"\x7fELF\2\1\1", 2, 62, 1, base, 0,
                                 64 + len(body), 0, 64, 0, 0, 64, len(sections), 2),
                     body, *sections])
