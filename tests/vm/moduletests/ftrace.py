# SPDX-License-Identifier: GPL-2.0-only
"""KVM's events as ftrace knows them: the format files, and raw ring-buffer pages."""

import re
import struct
from dataclasses import dataclass
from typing import Any, Iterator

from lab import Host, Target

TRACEFS = "/sys/kernel/tracing"
STOCK_NAMES = {
    "kvm_userspace_exit", "kvm_mmio", "kvm_fpu", "kvm_set_irq", "kvm_ack_irq",
    "kvm_ioapic_set_irq", "kvm_msi_set_irq", "kvm_try_async_get_page", "kvm_async_pf_not_present",
    "kvm_async_pf_ready", "kvm_async_pf_completed",
}
FIELD = re.compile(r"\tfield:(.*?) ?(\w+)(?:\[(\w+)\])?;\toffset:(\d+);\tsize:(\d+);\tsigned:(\d);")

PAGE_SIZE, PAGE_HEADER = 4096, 16
TYPE_PADDING, TYPE_TIME_EXTEND, TYPE_TIME_STAMP = 29, 30, 31
# The bits of common_flags for a hard interrupt, a soft interrupt and an NMI.
IN_INTERRUPT = 0x08 | 0x10 | 0x40


@dataclass(frozen=True)
class Field:
    type: str
    name: str
    length: int  # of an array, or 0
    offset: int
    size: int
    signed: bool

    @property
    def is_text_pointer(self) -> bool:
        return self.type.removeprefix("const ") == "char *"

    @property
    def is_recorded(self) -> bool:
        return "*" not in self.type or self.is_text_pointer

    def read(self, record: bytes) -> Any:
        data = record[self.offset:self.offset + self.size]
        if self.type.startswith("__data_loc"):
            start, length = struct.unpack("<HH", data)
            data = record[start:start + length]
        if self.type == "__data_loc char[]" or (self.type == "char" and self.length):
            return data.partition(b"\0")[0].decode()
        if self.length:
            step = self.size // self.length
            return tuple(int.from_bytes(data[at:at + step], "little", signed=self.signed)
                         for at in range(0, self.size, step))
        return int.from_bytes(data, "little", signed=self.signed)


@dataclass(frozen=True)
class Format:
    name: str
    id: int
    fields: tuple[Field, ...]  # those that belong in the trace
    print_format: str


def lttng_name(target: Target, event: str) -> str:
    """The name that docs/schema.md gives to SYSTEM:NAME."""
    system, name = event.split(":")
    if system == "kvmmmu":
        return "kvm_mmu_" + name.removeprefix("kvm_").removeprefix("mmu_")
    return name if name in STOCK_NAMES else target.event_prefix + name.removeprefix("kvm_")


def formats(host: Host) -> dict[str, Format]:
    """Every KVM event of the running kernel, by its name in LTTng."""
    lines = host.run(f"cd {TRACEFS}/events && grep -H . kvm*/*/format").stdout.splitlines()
    texts: dict[str, str] = {}
    for path, _, line in (line.partition("/format:") for line in lines):
        texts[path] = texts.get(path, "") + line + "\n"
    found = {}
    for path, text in texts.items():
        fields = [Field(kind, name, int(length or 0), int(offset), int(size), signed == "1")
                  for kind, name, length, offset, size, signed in FIELD.findall(text)]
        assert len(fields) == text.count("\tfield:"), text
        found[lttng_name(host.target, path.replace("/", ":"))] = Format(
            path.split("/")[1], int(re.findall(r"^ID: (\d+)", text, re.M)[0]),
            tuple(field for field in fields
                  if field.is_recorded and not field.name.startswith("common_")),
            text.partition("print fmt: ")[2])
    return found


def records(pages: bytes) -> Iterator[tuple[int, int, bytes]]:
    """The event id, the thread (0 in an interrupt) and the bytes of each record."""
    for page in range(0, len(pages), PAGE_SIZE):
        (commit,) = struct.unpack_from("<Q", pages, page + 8)
        assert commit <= PAGE_SIZE - PAGE_HEADER, "ftrace lost events"
        at = page + PAGE_HEADER
        end = at + commit
        while at < end:
            header, word = struct.unpack_from("<II", pages, at)
            kind = header & 31
            if kind in (TYPE_TIME_EXTEND, TYPE_TIME_STAMP):
                at += 8
            elif kind == TYPE_PADDING:
                at = at + 4 + word if header >> 5 else end
            else:
                start, at = (at + 4, at + 4 + kind * 4) if kind else (at + 8, at + 4 + word)
                event, flags, _, tid = struct.unpack_from("<HBBi", pages, start)
                yield event, 0 if flags & IN_INTERRUPT else tid, pages[start:at]
