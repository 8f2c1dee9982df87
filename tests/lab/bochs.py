# SPDX-License-Identifier: GPL-2.0-only
"""Hosts under Bochs, which emulates Intel's VMX where QEMU does not."""

import re
import struct

from .cache import LabError, call
from .debian import programs
from .images import INSIDE, initramfs
from .machine import Machine
from .targets import Target

DRIVERS = ["ata_piix", "sd_mod"]
# Physical addresses of what the boot sector loads. The kernel lies above them, at 16 MiB.
START_INFO, MODULES, MEMORY_MAP, COMMAND_LINE, INITRAMFS = (
    0x200000, 0x200100, 0x200200, 0x201000, 0x300000)

CONFIGURATION = """\
display_library: term
romimage: file={root}/usr/share/bochs/BIOS-bochs-latest, options=fastboot
vgaromimage: file={root}/usr/share/vgabios/vgabios.bin
vga: update_freq=1, realtime=1
cpu: model=corei7_haswell_4770, count={cpus}, ips=100000000, ignore_bad_msrs=1
cpu: reset_on_triple_fault=0
memory: guest={memory_mb}, host={memory_mb}
clock: sync=none, time0=utc
ata0-master: type=disk, mode=flat, path={exchange}
ata0-slave: type=disk, mode=volatile, path=root-link, journal=root-changes
boot: disk
com1: enabled=1, mode=file, dev={console}
com2: enabled=1, mode=socket-client, dev=127.0.0.1:{port}
speaker: enabled=0
sound: driver=dummy
panic: action=fatal
error: action=ignore
info: action=ignore
"""


def install(target: Target) -> str:
    return str(programs("bochs", "bochs-term", "bochsbios", "vgabios"))


def _write_boot_image(machine: Machine) -> None:
    """Put the boot sector and a picture of memory on the exchange disk, which is idle at boot."""
    ramdisk = initramfs(machine.target, machine.kernel, DRIVERS).read_bytes()
    usable = [(0, 0x9f000), (1 << 20, machine.memory_mb - 2 << 20)]
    pieces = {
        START_INFO: struct.pack("<4I4Q2I", 0x336ec578, 1, 0, 1, MODULES, COMMAND_LINE, 0,
                                MEMORY_MAP, len(usable), 0),
        MODULES: struct.pack("<4Q", INITRAMFS, len(ramdisk), 0, 0),
        MEMORY_MAP: b"".join(struct.pack("<2Q2I", *span, 1, 0) for span in usable),
        COMMAND_LINE: f"{machine.command_line('/dev/ttyS1')} reboot=t".encode(),
        INITRAMFS: ramdisk,
    }
    vmlinux = machine.kernel.image.read_bytes()
    segments = call("readelf", "--wide", "--segments", machine.kernel.image)
    for fields in re.findall(r"^ +LOAD +(\w+) \w+ (\w+) (\w+)", segments, re.M):
        offset, address, size = (int(field, 16) for field in fields)
        pieces[address] = vmlinux[offset:offset + size]
    # The ELF note XEN_ELFNOTE_PHYS32_ENTRY.
    note = re.search(rb"\x04\0\0\0[\x04\x08]\0\0\0\x12\0\0\0Xen\0(....)", vmlinux, re.S)
    if not note:
        raise LabError(f"{machine.kernel.image} has no PVH entry: it needs CONFIG_PVH")

    end = max(address + len(piece) for address, piece in pieces.items())
    sector = machine.folder / "boot-sector"
    call("gcc", "-c", f"-DBASE={START_INFO}", f"-DSECTORS={(end - START_INFO) // 512 + 1}",
         f"-DENTRY={int.from_bytes(note[1], 'little')}", "-o", f"{sector}.o",
         INSIDE / "boot-sector.S")
    call("ld", "-Ttext=0x7c00", "--oformat=binary", "-o", sector, f"{sector}.o")
    with machine.exchange_disk.open("r+b") as disk:
        disk.write(sector.read_bytes()[:512])
        for address, piece in pieces.items():
            disk.seek(512 + address - START_INFO)
            disk.write(piece)


def command(machine: Machine, port: int) -> list[str]:
    """The command that boots this machine, whose agent connects to a port on the loopback."""
    if machine.qemu_args:
        raise LabError(f"{machine.target.name} runs under Bochs, which takes no QEMU arguments")
    root, folder = install(machine.target), machine.folder
    _write_boot_image(machine)
    # Bochs locks a disk with a file beside it. The link keeps that out of the shared cache.
    for stale in (*folder.glob("*.lock"), *folder.glob("root-*")):
        stale.unlink()
    (folder / "root-link").symlink_to(machine.root_disk)
    (folder / "bochsrc").write_text(CONFIGURATION.format(
        root=root, cpus=machine.cpus, memory_mb=machine.memory_mb, port=port,
        exchange=machine.exchange_disk.name, console=machine.console.name))
    return ["env", "TERM=vt100", f"LTDL_LIBRARY_PATH={root}/usr/lib/x86_64-linux-gnu/bochs/plugins",
            f"BXSHARE={root}/usr/share/bochs", f"{root}/usr/bin/bochs-bin", "-q", "-f", "bochsrc"]
