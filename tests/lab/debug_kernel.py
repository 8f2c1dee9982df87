# SPDX-License-Identifier: GPL-2.0-only
"""A small kernel with the checkers on, built from Debian's source."""

import shutil
import subprocess
from pathlib import Path

from .cache import JOBS, TREE, LabError, call, entry
from .debian import Archive

CONFIG = Path(__file__).with_name("debug.config")


def _options(config: Path) -> list[str]:
    return [line for line in config.read_text().splitlines() if line.startswith("CONFIG_")]


def debug_kernel_root(suite: str) -> Path:
    """A root in which that kernel and its build tree lie as Debian's packages would."""
    def make(root: Path) -> None:
        subprocess.run([TREE / "scripts/deps", TREE / "deps/debug-kernel.txt"], check=True)
        archive, package = Archive(suite), root / "package"
        archive.unpack([name for name in archive.closure(["linux-source"])
                        if name.startswith("linux-source")], package)
        tree = root / "usr/src/linux-headers-debug-common"
        tree.mkdir(parents=True)
        call("tar", "-x", "--strip-components=1", "-C", tree, "-f",
             next(package.glob("usr/src/linux-source-*.tar.xz")))
        shutil.rmtree(package)

        call("make", "allnoconfig", f"KCONFIG_ALLCONFIG={CONFIG}", cwd=tree)
        refused = sorted(set(_options(CONFIG)) - set(_options(tree / ".config")))
        if refused:
            raise LabError(f"this kernel's Kconfig refused {' '.join(refused)}")
        call("make", JOBS, "bzImage", "modules", cwd=tree)
        call("make", "modules_install", f"INSTALL_MOD_PATH={root}", cwd=tree)

        release = (tree / "include/config/kernel.release").read_text().strip()
        (root / "boot").mkdir()
        shutil.copy(tree / "arch/x86/boot/bzImage", root / f"boot/vmlinuz-{release}")
        tree.with_name(f"linux-headers-{release}").symlink_to(tree.name)

    return entry(f"kernel-{suite}-debug", _options(CONFIG), make)
