# SPDX-License-Identifier: GPL-2.0-only
"""A real Linux guest under QEMU, inside an x86 host with one CPU."""

import re
import shlex
from pathlib import Path
from typing import Mapping, Sequence

from .host import CommandFailed, Host, Job
from .images import INSIDE


class LinuxGuest:
    """Boots on entering a `with` block, and is killed on leaving it. It has busybox.

    `files` maps paths in the guest to files here, such as a static program or a kernel module.
    The boot is slow, so do many things in one. The guest's timers run some ten times too slowly.
    """

    def __init__(self, host: Host, name: str = "web01", qemu_args: Sequence[str] = (),
                 files: Mapping[str, Path] | None = None) -> None:
        self.host, self.name, self.pid = host, name, 0
        self._qemu_args, self._files = qemu_args, {"/init": INSIDE / "guest-init", **(files or {})}
        self._folder = f"/tmp/guest-{name}"
        self._commands = 0
        self._qemu: Job

    def __enter__(self) -> "LinuxGuest":
        host, folder = self.host, self._folder
        for path, local in self._files.items():
            host.put(local, f"{folder}/root{path}")
        host.run(f"""set -e; cd {folder}/root
                     mkdir -p bin; cp $(which busybox) bin; ln -s busybox bin/sh
                     find . | busybox cpio -o -H newc >../initramfs; mkfifo ../input""")
        self._qemu = host.start(
            f"exec {host.nested_linux} -initrd {folder}/initramfs "
            f"-name guest={self.name},debug-threads=on {shlex.join(self._qemu_args)} "
            f"<>{folder}/input")
        self.pid = self._qemu.pid
        self._qemu.wait_for("guest: ready")
        return self

    def __exit__(self, *failure: object) -> None:
        if self.host.alive:
            self.host.run(f"kill -KILL {self.pid}; rm -r {self._folder}", check=False)
            self._qemu.wait(check=False)

    def run(self, command: str) -> str:
        """Run one line in the guest's shell, and return its output. It may end with `&`."""
        self._commands += 1
        mark, seen = f"guest: done {self._commands}.", len(self._qemu.output())
        self.host.write(f"{self._folder}/input", f'{command}\necho "status $? {mark}"\n')
        self._qemu.wait_for(mark)
        output, status = re.split(r"status (\d+) guest: done", self._qemu.output()[seen:])[:2]
        if int(status):
            raise CommandFailed(f"`{command}` ended with status {status} in the guest:\n{output}")
        return output.replace("\r", "").strip()
