# SPDX-License-Identifier: GPL-2.0-only
"""What an emulator is asked to boot."""

from dataclasses import dataclass
from pathlib import Path
from typing import Sequence

from .kernel import Kernel
from .targets import Target

# The first line makes an oops end the emulator. The second turns off the watchdogs that a busy
# machine would set off. The third saves time.
KERNEL_ARGS = (
    "oops=panic panic=-1 loglevel=5 log_buf_len=4M printk.devkmsg=on schedstats=enable "
    "nowatchdog no_timer_check tsc=nowatchdog rcupdate.rcu_cpu_stall_suppress=1 "
    "mitigations=off cryptomgr.notests audit=0 init_on_alloc=0 rcupdate.rcu_expedited=1 "
    "initcall_blacklist=ftrace_check_for_weak_functions"
)


@dataclass(frozen=True)
class Machine:
    target: Target
    kernel: Kernel
    root_disk: Path  # never written to
    folder: Path  # for the files of one boot
    cpus: int
    memory_mb: int
    icount: bool
    qemu_args: Sequence[str]
    kernel_args: str
    secure_boot: bool

    @property
    def console(self) -> Path:
        return self.folder / "console"

    @property
    def exchange_disk(self) -> Path:
        return self.folder / "exchange"

    def command_line(self, port: str) -> str:
        """The kernel's, given the name that it will give to the agent's port."""
        return (f"console={self.target.architecture.console},115200 {KERNEL_ARGS} "
                f"LAB_PORT={port} {self.kernel_args}")
