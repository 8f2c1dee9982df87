# SPDX-License-Identifier: GPL-2.0-only
"""Debian's libvirt, for the few tests that need it. It is on no host's disk until they ask."""

import contextlib
from pathlib import Path
from typing import Iterator

from .cache import entry
from .debian import Archive
from .host import Host
from .images import PACKAGES
from .targets import Target

LIBVIRT = ["libvirt-daemon", "libvirt-daemon-driver-qemu", "libvirt-clients"]
# The host has no systemd, udev or security module, and libvirt gets no network.
QEMU_CONF = """security_driver = "none"
user = "root"
group = "root"
stdio_handler = "file"
namespaces = []
cgroup_controllers = []
"""
PREPARE = """set -e
grep -q libvirt-qemu /etc/passwd || echo libvirt-qemu:x:200:200::/tmp:/bin/false >>/etc/passwd
grep -q libvirt-qemu /etc/group || echo libvirt-qemu:x:200: >>/etc/group
mkdir -p /etc/libvirt /var/{lib,log,cache}/libvirt/qemu
rm -f /usr/bin/qemu-system-i386  # libvirt would take as long again to probe it
"""


def _files(target: Target) -> Path:
    def make(root: Path) -> None:
        archive = Archive(target.release, target.architecture.debian)
        present = archive.closure(PACKAGES + target.packages)
        archive.unpack([name for name in archive.closure(LIBVIRT) if name not in present], root)

    return entry(f"libvirt-{target.release}", (LIBVIRT, PACKAGES, target.packages), make) / "usr"


@contextlib.contextmanager
def libvirtd(host: Host) -> Iterator[None]:
    """Installs libvirt in the host, and runs its daemon for the length of the block."""
    host.put(_files(host.target), "/usr")
    host.run(PREPARE)
    host.write("/etc/libvirt/qemu.conf", QEMU_CONF)
    daemon = host.start("exec libvirtd")
    try:
        host.wait_until(f"[ -S /run/libvirt/libvirt-sock ] || ! kill -0 {daemon.pid}")
        yield
    finally:
        if host.alive:
            host.run(f"kill -KILL {daemon.pid}", check=False)
            daemon.wait(check=False)
