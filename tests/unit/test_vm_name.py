# SPDX-License-Identifier: GPL-2.0-only
"""The parser of command lines, built in user space under the sanitizers."""
import shlex
import struct
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
NAMES = {
    "qemu -name guest=web01,debug-threads=on -S": "web01",
    "qemu -name guest=a,,b,,,debug-threads=on": "a,b,",
    "qemu -name debug-threads=on,guest=web01": "web01",
    "qemu -name process=a,,guest=b,guest=c": "c",
    "qemu -name process=a,,guest=b": "",
    "qemu -name guest=a=b": "a=b",
    "qemu -name 'my vm'": "my vm",
    "qemu -name a,,b,process=c": "a,b",
    "qemu --name web01": "web01",
    "qemu -name first -name process=p -name second": "second",
    "qemu -name web01 -name debug-threads=on": "web01",
    "qemu -name -name secret": "-name",
    "qemu -name": "",
    "qemu -name ''": "",
    "qemu -names secret -object secret,name=x": "",
    "-name secret": "",
    "vmm --name web01 -- app --name secret": "web01",
    "lkvm run --name=web01": "web01",
    "kvm -id 104 -name mail,debug-threads=on": "mail",
    "firecracker --id fc-1 --api-sock /run/s": "fc-1",
    "firecracker --id=fc-1": "fc-1",
    "vmm --name web01 --id 7": "web01",
    "vmm --id user:password": "",
    "vmm --id --verbose": "",
    "vmm --id é": "",
    "vmm --id " + "a" * 64: "a" * 64,
    "vmm --id " + "a" * 65: "",
    "qemu -name " + "a" * 300: "a" * 255,
    "qemu -name " + "居" * 100: "居" * 85,
    **{"qemu -name " + "a" * lead + "😀": "a" * lead for lead in (252, 253, 254, 255)},
}


@pytest.fixture(scope="module")
def parse(tmp_path_factory):
    program = tmp_path_factory.mktemp("unit") / "vm_name"
    subprocess.run(
        ["gcc", "-g", "-Wall", "-Wextra", "-Werror", "-fsanitize=address,undefined",
         "-fno-sanitize-recover=all", "-no-pie", "-I", ROOT, "-o", program,
         ROOT / "tests/unit/vm_name.c", ROOT / "tables/vm_name.c"], check=True)

    def run(lines):
        done = subprocess.run([program], capture_output=True, timeout=300,
                              input=b"".join(struct.pack("H", len(line)) + line for line in lines))
        assert (done.returncode, done.stderr) == (0, b"")
        return done.stdout.decode().split("\0")[:-1]
    return run


def as_in_memory(command):
    return "".join(word + "\0" for word in shlex.split(command)).encode()


def test_each_command_line_gives_its_name(parse):
    assert dict(zip(NAMES, parse(map(as_in_memory, NAMES)))) == NAMES


def test_a_line_that_is_cut_gives_the_whole_name_or_none(parse):
    line = as_in_memory("qemu -name guest=web01 -S")
    whole = line.index(b"-S")
    assert parse(line[:end] for end in range(len(line))) == [""] * whole + ["web01"] * 3
