# SPDX-License-Identifier: GPL-2.0-only
"""scripts/deps, with an apt-get that only says how it was called."""

import os
import subprocess

import pytest

from lab.cache import TREE


@pytest.fixture
def deps(tmp_path):
    def run(listed, plan=""):
        (tmp_path / "list").write_text(listed)
        for name, script in (("sudo", 'exec "$@"'),
                             ("apt-get", f'case "$*" in *--simulate*) echo "{plan}" ;; '
                                         '*) echo "apt-get $*" ;; esac')):
            (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
            (tmp_path / name).chmod(0o755)
        return subprocess.run([TREE / "scripts/deps", tmp_path / "list"], capture_output=True,
                              text=True, env={"PATH": f"{tmp_path}:{os.environ['PATH']}"})
    return run


def test_nothing_is_done_when_all_is_there(deps):
    done = deps("# a comment\nbash\n\nawk  # provided by another package\n")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_what_is_missing_is_named_first_and_installed_alone(deps):
    lines = deps("bash\nlttng-kvm-absent\n").stdout.splitlines()
    assert lines[0] == "deps: installing from Debian: lttng-kvm-absent"
    assert lines[-1].endswith(" install lttng-kvm-absent")


@pytest.mark.parametrize("package", ["lttng-tools", "lttng-modules-dkms"])
def test_no_daemon_or_kernel_module_is_pulled_in(deps, package):
    done = deps("lttng-kvm-absent\n", plan=f"Inst {package} (2.13.9)")
    assert done.returncode == 1 and package in done.stderr
    assert " install " not in done.stdout
