# SPDX-License-Identifier: GPL-2.0-only
"""The amd-debug kernel's checkers that must be asked. The others write to the kernel log."""

from lab import Host

KMEMLEAK = "/sys/kernel/debug/kmemleak"


def leaks(host: Host) -> str:
    """kmemleak reports only objects that are 5 s old, and the same in two scans."""
    return host.run(f"set -e; sleep 6; echo scan >{KMEMLEAK}; echo scan >{KMEMLEAK}; "
                    f"cat {KMEMLEAK}", timeout=900).stdout


def lockdep_is_on(host: Host) -> bool:
    """It turns itself off after one report, or when its tables are full."""
    return host.run("grep -E 'debug_locks: +1' /proc/lockdep_stats", check=False).status == 0
