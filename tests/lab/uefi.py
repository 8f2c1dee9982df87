# SPDX-License-Identifier: GPL-2.0-only
"""Secure Boot as on a Debian server: firmware with Microsoft's keys, then shim, GRUB and Linux."""

import os
import select
import shutil
import subprocess
import time
from pathlib import Path

from .cache import LabError, entry
from .debian import Archive
from .machine import Machine

PACKAGES = ["grub-efi-amd64-signed", "ovmf", "shim-helpers-amd64-signed", "shim-signed"]
LOADERS = {
    "bootx64.efi": "usr/lib/shim/shimx64.efi.signed",
    "mmx64.efi": "usr/lib/shim/mmx64.efi.signed",
    "grubx64.efi": "usr/lib/grub/x86_64-efi-signed/grubx64.efi.signed",
}
DOWN, ENTER = "\033[B", "\r"
DIALOGUE_TIMEOUT_S = 600


def boot_arguments(machine: Machine, initramfs: Path, command_line: str) -> list[str]:
    """QEMU's arguments for this boot. The firmware's variables last as long as the machine."""
    files = entry("uefi", (PACKAGES, machine.target.release),
                  lambda path: Archive(machine.target.release).unpack(PACKAGES, path))
    firmware, variables = files / "usr/share/OVMF", machine.folder / "uefi-variables"
    if not variables.exists():
        shutil.copy(firmware / "OVMF_VARS_4M.ms.fd", variables)
    partition = machine.folder / "uefi-partition"
    for folder in ("efi/boot", "efi/debian"):
        (partition / folder).mkdir(parents=True, exist_ok=True)
    for name, source in LOADERS.items():
        shutil.copy(files / source, partition / "efi/boot" / name)
    shutil.copy(machine.kernel.packed_image, partition / "linux")
    shutil.copy(initramfs, partition / "initrd")
    (partition / "efi/debian/grub.cfg").write_text(
        f"linux /linux {command_line}\ninitrd /initrd\nboot\n")
    return [
        "-M", "q35,smm=on", "-global", "driver=cfi.pflash01,property=secure,value=on",
        "-drive", f"if=pflash,format=raw,readonly=on,file={firmware}/OVMF_CODE_4M.secboot.fd",
        "-drive", f"if=pflash,format=raw,file={variables}",
        # The lab's initramfs has no driver for this disk, and so still finds just its own two.
        "-drive", f"if=ide,format=raw,snapshot=on,file=fat:{partition}",
    ]


def confirm_key(command: list[str], folder: Path, password: str) -> None:
    """Run an emulator whose console is its stdio, and answer shim as an operator would."""
    dialogue = [("Press any key", " "), ("Enroll MOK", DOWN + ENTER), ("View key", DOWN + ENTER),
                ("Enroll the key", DOWN + ENTER), ("Password", password + ENTER),
                ("Reboot", ENTER)]
    deadline = time.monotonic() + DIALOGUE_TIMEOUT_S
    with subprocess.Popen(["setpriv", "--pdeathsig", "KILL", *command], bufsize=0,
                          env={**os.environ, "TMPDIR": str(folder)}, stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as emulator:
        assert emulator.stdin and emulator.stdout
        try:
            for prompt, keys in dialogue:
                screen = b""
                while prompt.encode() not in screen:
                    left = max(0, deadline - time.monotonic())
                    if not (select.select([emulator.stdout], [], [], left)[0]
                            and (more := emulator.stdout.read(65536))):
                        raise LabError(f"shim never showed {prompt!r}, but {screen[-2000:]!r}")
                    screen += more
                emulator.stdin.write(keys.encode())
            emulator.communicate(timeout=DIALOGUE_TIMEOUT_S)
        finally:
            emulator.kill()
