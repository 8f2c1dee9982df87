# SPDX-License-Identifier: GPL-2.0-only
"""Help, completion and colour."""

import os
import pty
import re
import subprocess

import pytest

from .tool import BUILD, DEADLINE, TOOL, TREE, run


def commands():
    return re.findall(r"^  (\w+)  ", run("--help").stdout, re.M)


def test_version():
    assert run("--version").stdout == f"lttng-kvm {(TREE / 'VERSION').read_text()}"


def test_help_and_the_man_page_cover_every_command():
    page = (BUILD / "lttng-kvm.1").read_text().replace("\\-", "-")
    assert "report" in commands()
    for command in commands():
        text = run(command, "--help").stdout
        assert f"lttng-kvm {command}" in text.split("Examples:")[1]
        assert f"lttng-kvm {command} [OPTION]" in page
        assert all(option in page for option in re.findall(r"--(?!help)[a-z-]+", text))


@pytest.mark.parametrize("line, offered", [
    ("rep", "report"), ("report --ev", "--event"), ("report --event m", "mmio msr"),
    ("report --pid 1", ""), ("vcpus VERS", "VERSION")])
def test_completion(line, offered):
    script = (f'. "$0"; COMP_WORDS=(lttng-kvm {line}); COMP_CWORD={len(line.split())};'
              '_lttng_kvm; echo "${COMPREPLY[@]}"')
    assert subprocess.check_output(["bash", "-c", script, BUILD / "lttng-kvm.bash"], cwd=TREE,
                                   text=True).strip() == offered


@pytest.mark.parametrize("environment, colored", [({}, True), ({"NO_COLOR": "1"}, False)])
def test_colour_only_on_a_terminal(small, environment, colored):
    ours, theirs = pty.openpty()
    subprocess.run([TOOL, "report", small.path], stdout=theirs, check=True, timeout=DEADLINE,
                   env={"TERM": "xterm", **environment})
    text = b""
    while b"Lost:" not in text:
        text += os.read(ours, 4096)
    os.close(theirs)
    os.close(ours)
    assert (b"\033[" in text) == colored
    assert "\033" not in run("report", small.path).stdout
