# SPDX-License-Identifier: GPL-2.0-only
"""The module's sources are complete: for each architecture, for DKMS, and for fault injection."""
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
CHECKLIST = (ROOT / "probes/arch/arch.h").read_text()
SOURCES = [path.relative_to(ROOT)
           for folder in ("include", "tables", "probes", "statedump", "device")
           for path in (ROOT / folder).rglob("*.[ch]")]


def make(*arguments):
    return subprocess.run(["make", "-s", *arguments], cwd=ROOT, capture_output=True, text=True)


def required_members(struct):
    body = re.search(rf"(?s)struct {struct} {{(.*?)\n}};", CHECKLIST)[1]
    members = re.findall(r"(?s)\s*(/\*.*?\*/)?([^;]*);", body)
    return {re.search(r"(\w+)(\)\(|\[|$)", code)[1]
            for comment, code in members if "Optional" not in comment}


@pytest.mark.parametrize("arch", sorted(path.stem for path in ROOT.glob("probes/arch/*.c")))
def test_an_architecture_has_followed_the_checklist(arch):
    """The compiler doesn't mind a member that is left out, which would be a NULL to call."""
    source = (ROOT / f"probes/arch/{arch}.c").read_text()
    structs = re.findall(r"extern const struct (\w+)", CHECKLIST)
    assert structs
    for struct in structs:
        body = re.search(rf"(?s)const struct {struct} {struct} = {{(.*?)\n}};", source)[1]
        assert set(re.findall(r"\.(\w+) =", body)) >= required_members(struct) > set()
    assert f'.name = "{arch}"' in source
    assert (ROOT / f"tests/guest/{arch}.c").exists()
    assert f'"{arch}": Architecture(' in (ROOT / "tests/lab/targets.py").read_text()


def test_an_unknown_architecture_is_sent_to_the_checklist():
    done = make("modules", "ARCH=s390")
    assert done.returncode
    assert re.search(r"no support for s390: .*probes/arch/s390\.c.*probes/arch/arch\.h",
                     done.stderr)


def test_dkms_gets_every_source():
    listed = make("--eval", "sources: ; @echo $(MODULE_SOURCES)", "sources").stdout.split()
    assert set(map(str, SOURCES)) <= set(listed)


def test_no_two_files_share_a_name():
    """fail_site names a file without its folder."""
    names = [path.name for path in SOURCES if path.suffix == ".c"]
    assert len(names) == len(set(names))
