# SPDX-License-Identifier: GPL-2.0-only
"""scripts/check-layers, on small trees of its own."""

import subprocess

import pytest

from lab.cache import TREE


@pytest.fixture
def check(tmp_path):
    def run(*includes):
        """Each include is a source file, the header as it is named there, and the header's path."""
        for source, named, header in includes:
            for file in (source, header):
                (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
                (tmp_path / file).touch()
            (tmp_path / source).write_text(f"#include <stdio.h>\n#include {named}\n")
        done = subprocess.run([TREE / "scripts/check-layers", tmp_path], capture_output=True,
                              text=True)
        assert done.returncode == bool(done.stderr)
        return done.stderr
    return run


def test_includes_in_order_pass(check):
    assert not check(("analyzer/model/a.c", '"trace/ctf/b.h"', "analyzer/trace/ctf/b.h"),
                     ("analyzer/kvm/a.c", '"schema.h"', "include/schema.h"),
                     ("probes/a.c", '"probes/backends/b.h"', "probes/backends/b.h"),
                     ("module.c", '"probes/b.h"', "probes/b.h"))


@pytest.mark.parametrize("source, named, header", [
    ("analyzer/output/a.c", '"model/b.h"', "analyzer/model/b.h"),
    ("analyzer/trace/ctf/a.h", "<kvm/b.h>", "analyzer/kvm/b.h"),
    ("analyzer/base/a.c", '"../trace/b.h"', "analyzer/trace/b.h"),
    ("analyzer/lami/a.c", '"cli/b.h"', "analyzer/cli/b.h"),
    ("analyzer/cli/a.c", '"probes/b.h"', "probes/b.h"),
    ("probes/arch/a.c", '"probes/kvm/b.h"', "probes/kvm/b.h"),
    ("probes/backends/a.c", '"probes/b.h"', "probes/b.h"),
    ("tables/a.c", '"statedump/b.h"', "statedump/b.h"),
])
def test_an_include_against_the_order_is_named(check, source, named, header):
    assert check((source, named, header)).startswith(f"{source}:2: includes {header}, but ")


def test_folders_of_one_layer_may_not_include_each_other(check):
    said = check(("analyzer/trace/a.c", '"trace/ctf/b.h"', "analyzer/trace/ctf/b.h"),
                 ("analyzer/trace/ctf/b.c", '"trace/a.h"', "analyzer/trace/a.h"))
    assert "each other" in said
    assert "analyzer/trace/a.c:2" in said and "analyzer/trace/ctf/b.c:2" in said


@pytest.mark.parametrize("source", ["analyzer/new/a.c", "probes/new/a.c"])
def test_a_new_folder_needs_a_place(check, source):
    assert check((source, '"b.h"', "include/b.h")).startswith(f"{source}: its folder has no place")
