# SPDX-License-Identifier: GPL-2.0-only
"""An emulated KVM host, as tests see it."""

import re
import shlex
import shutil
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Iterator, Sequence

from . import qemu
from .cache import LabError, progress
from .emulator import Emulator
from .images import make_disk, root_disk
from .kernel import Kernel, debian_kernel
from .machine import Machine
from .product import overlay
from .targets import Target

Command = str | Sequence[object]
TIMEOUT_S = 300
KERNEL_TROUBLE = re.compile(r"\[ cut here \]|WARNING: (CPU|at |\S+ at )|\bBUG\b|\bOops\b|"
                            r"Kernel panic|general protection fault|Call [Tt]race:")
SHOW_TASKS = """ps -eLo pid,tid,stat,psr,wchan:24,time,comm | grep -v ' I[< ]'
for task in $(grep -lE '^State:.[DR]|^Name:.(lttng-kvm|kvm-guest|CPU )' /proc/*/task/*/status); do
    head -n 12 ${task%/*}/comm ${task%/*}/stack
done"""
UDEV_RULE = "/etc/udev/rules.d/60-lttng-kvm.rules"
UNPACK = "tar -x -m --no-same-owner --keep-directory-symlink -C"


class CommandFailed(LabError):
    """A command in the host failed, or did not end in time."""


class KernelTrouble(LabError):
    """The host's kernel logged a WARNING, a BUG or an oops."""


@dataclass(frozen=True)
class Result:
    status: int  # 128 plus the signal's number, if one ended it
    stdout: str
    stderr: str


class Job:
    """A bash command that runs in the host, in a process group of its own."""

    def __init__(self, emulator: Emulator, command: Command, stdin: bytes = b"") -> None:
        self.command = command if isinstance(command, str) else shlex.join(map(str, command))
        self.status: int | None = None
        self.stdout = self._stderr = b""
        self._emulator = emulator
        self._number, self.pid = emulator.start(self.command, stdin)

    def output(self) -> str:
        """Its standard output so far."""
        self._collect(0)
        return self.stdout.decode(errors="replace")

    def wait_for(self, text: str, timeout: float = TIMEOUT_S) -> None:
        """Wait until it has printed this text, on either stream."""
        deadline = time.monotonic() + timeout
        while text.encode() not in self.stdout + self._stderr:
            if self.status is not None or time.monotonic() > deadline:
                raise self._failed(f"never printed {text!r} (status {self.status})",
                                   self._tasks() if self.status is None else "")
            self._collect(0.1)

    def follow(self, timeout: float) -> Iterator[bytes]:
        """Yield its standard output as it comes, until it ends or the time is up."""
        deadline = time.monotonic() + timeout
        while self.status is None and time.monotonic() < deadline:
            seen = len(self.stdout)
            self._collect(2)
            yield self.stdout[seen:]

    def signal(self, name: str = "TERM") -> None:
        Job(self._emulator, f"kill -{name} {self.pid}").wait()

    def wait(self, timeout: float = TIMEOUT_S, check: bool = True) -> Result:
        self._collect(timeout)
        if self.status is None:
            tasks = self._tasks()
            Job(self._emulator, f"kill -KILL -- -{self.pid}")._collect(TIMEOUT_S)
            raise self._failed(f"did not end within {timeout} s", tasks)
        if check and self.status:
            raise self._failed(f"ended with status {self.status}")
        return Result(self.status, self.output(), self._stderr.decode(errors="replace"))

    def _collect(self, timeout: float) -> None:
        if self.status is None:
            self.status, self.stdout, self._stderr = self._emulator.collect(self._number, timeout)

    def _tasks(self) -> str:
        """What the host is doing, to explain a command that is stuck."""
        job = Job(self._emulator, SHOW_TASKS)
        job._collect(60)
        return job.output()

    def _failed(self, how: str, tasks: str = "") -> CommandFailed:
        output = (self.stdout[-4000:] + self._stderr[-4000:]).decode(errors="replace")
        return CommandFailed(f"`{self.command}` {how}:\n{output}{tasks}")


class Host:
    """Boots on entering a `with` block, with this checkout installed, KVM and lttng-sessiond up.

    Given a root directory, it boots that and the kernel in it, and installs and starts nothing.
    """

    def __init__(self, target: Target, cpus: int | None = None, icount: bool = False,
                 qemu_args: Sequence[str] = (), kernel_args: str = "", memory_mb: int = 2048,
                 root: Path | None = None, secure_boot: bool = False) -> None:
        self.target = target
        self.cpus = cpus or (1 if icount else target.cpus)
        self.kernel = Kernel(root) if root else debian_kernel(target)
        self._overlay = None if root else overlay(target)
        self._folder = tempfile.TemporaryDirectory(prefix="lttng-kvm-lab-")
        folder = Path(self._folder.name)
        disk = folder / "root" if root else root_disk(target)
        if root:
            make_disk(root, disk)
        self._machine = Machine(target, self.kernel, disk, folder, self.cpus, memory_mb, icount,
                                qemu_args, kernel_args, secure_boot)
        self._emulator: Emulator | None = None
        self._console_checked = 0
        self._marks = 0

    def __enter__(self) -> "Host":
        self.reboot()
        return self

    def __exit__(self, failure: object, *details: object) -> None:
        try:
            if not failure:
                self.check_kernel()
        finally:
            self.close()

    @property
    def alive(self) -> bool:
        return self._emulator is not None and self._emulator.alive

    @property
    def nested_linux(self) -> str:
        """On x86, a command that boots a whole Linux guest."""
        # On a busy machine a timer tick can take longer than its period, and the guest then does
        # nothing else. So it gets only the TSC's timer, and overrates the TSC some ten times.
        slow_ticks = "nohpet tsc_early_khz=30000000 tsc=nowatchdog"
        return (
            "qemu-system-x86_64 -accel kvm -cpu host -m 192 -nodefaults -display none -no-reboot "
            "-serial stdio -kernel /opt/nested/vmlinux -initrd /opt/nested/initramfs "
            "-append 'console=ttyS0 quiet panic=-1 no_timer_check nowatchdog mitigations=off "
            f"cryptomgr.notests initcall_blacklist=ftrace_check_for_weak_functions {slow_ticks}'")

    def reboot(self) -> None:
        """Boot afresh: nothing that was written in the host survives."""
        if self.alive:
            self.check_kernel()
        self.kill()
        with progress(f"booting {self.target.name}, Linux {self.kernel.release}"):
            self._emulator = Emulator(self._machine)
            self._console_checked = 0
            if self._overlay:
                self.run(f"{UNPACK} /", stdin=self._overlay)
                self.load_kvm()
                self.start_sessiond()
                self.run("test -e /proc/lttng || { echo LTTng did not load; dmesg | tail; false; }")

    def reboot_and_confirm_key(self, password: str) -> None:
        """The reboot that follows `mokutil --import`, on a host with Secure Boot."""
        self.check_kernel()
        self.kill()
        qemu.confirm_key(self._machine, password)
        self.reboot()

    def kill(self) -> None:
        if self._emulator:
            self._emulator.kill()

    def close(self) -> None:
        self.kill()
        self._folder.cleanup()

    def start(self, command: Command, stdin: bytes = b"") -> Job:
        assert self._emulator, "the host has not been booted"
        return Job(self._emulator, command, stdin)

    def run(self, command: Command, timeout: float = TIMEOUT_S, check: bool = True,
            stdin: bytes = b"") -> Result:
        return self.start(command, stdin).wait(timeout, check)

    def wait_until(self, condition: str, timeout: float = TIMEOUT_S) -> None:
        self.run(f"until {condition}\ndo sleep 0.05; done", timeout)

    def read(self, path: str) -> str:
        return self.run(["cat", path]).stdout

    def write(self, path: str, data: str | bytes) -> None:
        self.run(f"cat >{shlex.quote(path)}",
                 stdin=data.encode() if isinstance(data, str) else data)

    def put(self, local: Path | str, remote: str) -> None:
        """Copy a file or a directory into the host, under the name given."""
        source, quoted = Path(local), shlex.quote(remote)
        if source.is_dir():
            self.run(f"mkdir -p {quoted} && {UNPACK} {quoted}",
                     stdin=subprocess.check_output(["tar", "-c", "."], cwd=source))
        else:
            self.run(f"install -D -m {source.stat().st_mode & 0o777:o} /dev/stdin {quoted}",
                     stdin=source.read_bytes())

    def get(self, remote: str, local: Path | str) -> Path:
        """Copy a file or a directory out of the host, to the name given."""
        source, destination = PurePosixPath(remote), Path(local)
        job = self.start(["tar", "-c", "-b", 256, "-C", source.parent, "--", source.name])
        job.wait()
        destination.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self._folder.name) as folder:
            subprocess.run([*UNPACK.split(), folder], input=job.stdout, check=True)
            copy = Path(folder, source.name)
            if copy.is_dir():
                shutil.copytree(copy, destination, symlinks=True, dirs_exist_ok=True)
            else:
                shutil.copy(copy, destination)
        return destination

    def load_kvm(self, parameters: str = "") -> None:
        if self.target.kvm_module:
            self.run(f"modprobe {self.target.kvm_module} {parameters}")

    def unload_kvm(self) -> None:
        """Wait until nothing holds KVM, which is let go of in the background, and unload it."""
        for module in (self.target.kvm_module, "kvm") if self.target.kvm_module else ():
            self.wait_until(f"[ ! -e /sys/module/{module}/refcnt ] || rmmod {module}")

    def apply_udev_rule(self) -> None:
        """The host has no udev, so do what the installed rule says. It lasts until a reload."""
        rule = dict(re.findall(r'(\w+)==?"(.*?)"', self.read(UDEV_RULE)))
        self.run(f"test -e /sys/class/{rule['SUBSYSTEM']}/{rule['KERNEL']} && cd /dev && "
                 f"chgrp {rule['GROUP']} {rule['KERNEL']} && chmod {rule['MODE']} {rule['KERNEL']}")

    def start_sessiond(self) -> None:
        self.run("pgrep -x lttng-sessiond || lttng-sessiond --daemonize")

    def stop_sessiond(self) -> None:
        self.run("pkill -o -x lttng-sessiond", check=False)
        self.wait_until("! pgrep '^lttng-(sessiond|consumerd|runas)'")

    def restore(self) -> None:
        """Return to KVM loaded, lttng-sessiond running and no tracing session."""
        self.load_kvm()
        self.start_sessiond()
        self.run("lttng destroy --all")

    def dmesg(self) -> str:
        """The kernel's log since the last check_kernel()."""
        return self.run("dmesg").stdout.rpartition(f"lab: mark {self._marks}\n")[2]

    def check_kernel(self) -> None:
        """Fail if the host is dead, or if its kernel has reported trouble since the last check.

        This reads the console, which no test can clear. The mark shows that it is up to date.
        """
        assert self._emulator
        self._marks += 1
        mark = f"lab: mark {self._marks}\n"
        self.run(f"echo '<4>{mark[:-1]}' >/dev/kmsg")
        deadline = time.monotonic() + TIMEOUT_S
        while mark not in (console := self._emulator.console()):
            if time.monotonic() > deadline or not self.alive:
                raise KernelTrouble(f"the kernel's console has gone silent:\n{console[-8000:]}")
            time.sleep(0.01)
        news, self._console_checked = console[self._console_checked:], len(console)
        if KERNEL_TROUBLE.search(news):
            raise KernelTrouble(f"the host's kernel reported trouble:\n{news[:12000]}")
