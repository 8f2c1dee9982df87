# SPDX-License-Identifier: GPL-2.0-only
"""A short pass of each fuzzer under the sanitizers. The inputs are the same in every run."""

import os
import random
import subprocess

import pytest

from analyzer.tool import BUILD, DEADLINE, TREE

from . import FUZZERS, mutate, prepare

INPUTS = 600


@pytest.fixture(scope="module")
def fuzzers():
    # An outer make's job server is out of reach here.
    environment = {key: value for key, value in os.environ.items() if not key.startswith("MAKE")}
    subprocess.run(["make", "-s", "-j2", "fuzzers", f"BUILD={os.path.relpath(BUILD, TREE)}"],
                   cwd=TREE, env=environment, check=True)
    return BUILD / "fuzz"


@pytest.mark.parametrize("name", FUZZERS)
def test_a_seeded_pass(fuzzers, tmp_path, name):
    seeds, chance = prepare(tmp_path)[name], random.Random(0)
    files = [f"input-{number}" for number in range(INPUTS)]
    for file in files:
        (tmp_path / file).write_bytes(mutate(chance.choice(seeds), chance))
    # The leak check needs ptrace, which containers may deny. `make fuzz` has it on.
    done = subprocess.run([fuzzers / f"fuzz-{name}", "-detect_leaks=0", *files], cwd=tmp_path,
                          capture_output=True, errors="replace", timeout=DEADLINE,
                          env={**os.environ, "ASAN_OPTIONS": "detect_leaks=0"})
    assert done.returncode == 0, done.stderr[-5000:]
    assert done.stderr.count("\nExecuted input-") == INPUTS
