# SPDX-License-Identifier: GPL-2.0-only
"""A Linux guest that runs cpu_load.c, for the tests of `explain` on CPUs and memory."""

import contextlib
import subprocess
from pathlib import Path
from typing import Iterator

from lab import Host, LinuxGuest
from lab.kernel import copy_module
from planting import record

THP = "/sys/kernel/mm/transparent_hugepage/enabled"


class Lab:
    def __init__(self, host: Host, folder: Path) -> None:
        self.host, self.folder, self.load = host, folder, folder / "load"
        self._running = contextlib.ExitStack()
        self._guest: LinuxGuest | None = None
        subprocess.run(["gcc", "-O2", "-static", "-D_GNU_SOURCE", "-o", self.load,
                        Path(__file__).with_name("cpu_load.c")], check=True)
        self._files = {"/bin/load": self.load,
                       "/bin/kvm-guest": host.get("/usr/local/bin/kvm-guest", folder / "kvm-guest")}
        for order, module in enumerate(LinuxGuest.modules(["kvm_amd"])):
            self._files[f"/modules/{order:02}.ko"] = copy_module(module, folder / "modules")
        # Only with cgroups mounted can `record` rule a quota out.
        host.run("mkdir /tmp/cgroups; mount -t cgroup2 none /tmp/cgroups")

    def boot(self, arguments: str = "") -> None:
        """In place of the guest that runs."""
        self._running.close()
        self._guest = self._running.enter_context(
            LinuxGuest(self.host, "web01", arguments.split(), self._files))

    @property
    def guest(self) -> LinuxGuest:
        assert self._guest
        return self._guest

    @contextlib.contextmanager
    def loaded(self, command: str) -> Iterator[str]:
        """Yields its pid in the guest."""
        pid = self.guest.run(f"{command} & echo $!")
        try:
            yield pid
        finally:
            self.guest.run(f"kill {pid}; wait")

    def record(self, name: str, seconds: int = 2) -> Path:
        return record(self.host, self.folder / name, f"-d {seconds}s")
