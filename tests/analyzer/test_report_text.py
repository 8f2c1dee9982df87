# SPDX-License-Identifier: GPL-2.0-only
"""A report's rates, shares and text, and what `print` can leave out."""

import re

import pytest

from tracegen import Trace

from .tool import CPUID, FIXTURES, IO, NPF, SECOND, by_name, document, pick, rows, run

MS = SECOND // 1000


@pytest.fixture(params=["pairs", "spans"])
def busy(request, path):
    """For a second, pid 100 spends 20% of one vCPU on npf; pid 200, 10% of each of two on io."""
    with Trace(path, schema=2) as trace:
        for pid, id, reason, ms in (100, 0, NPF, 2), (200, 0, IO, 1), (200, 1, IO, 1):
            vcpu = trace.vcpu(pid=pid, tid=pid + 1 + id, id=id, cpu=pid // 100 + id)
            add = vcpu.handled if request.param == "pairs" else vcpu.span
            for n in range(100):
                add(1 + n * 10 * MS, reason, ms * MS)
            add(SECOND, CPUID, 0)
    return path


def rates(found):
    return [(row["name"], round(row["per_second"]), round(row["vcpu_percent"], 1))
            for row in found if row["name"] != "cpuid"]


def test_a_share_is_of_the_time_of_the_groups_vcpus(busy):
    assert rates(rows("report", busy)) == [("io", 200, 6.7), ("npf", 100, 6.7)]
    assert rates(rows("report", busy, "--by", "vm")) == [("npf", 100, 20), ("io", 200, 10)]
    assert rates(rows("report", busy, "--by", "vcpu")) == [
        ("npf", 100, 20), ("io", 100, 10), ("io", 100, 10)]
    assert rates(rows("report", busy, "--pid", 100, "--end", "499ms")) == [("npf", 100, 20)]
    assert re.search(r"\n  npf +100 +100\.0 +200\.00 ms +20\.0% ",
                     run("report", busy, "--by", "vm").stdout)


def test_n_keeps_the_first_rows_of_each_group(busy):
    result = document("report", busy, "--by", "vm", "-n", 1)
    assert [pick(row, "pid name") for row in result["rows"]] == [(100, "npf"), (200, "io")]
    assert result["rows_left_out"] == 2
    assert run("report", busy, "-n", 1).stdout.startswith("303 exits")


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: path.name)
def test_every_reason_of_a_real_guest_is_explained(fixture):
    text = run("report", fixture / "trace").stdout
    for row in rows("report", fixture / "trace"):
        assert f"\n{row['name']}: {row['meaning']}\n" in text
    assert "\nWhere that time went:\n" in text


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: path.name)
@pytest.mark.parametrize("options", [[], ["--by", "vcpu"], ["--event", "code"], ["--sort", "min"]])
def test_text_fits_100_columns(fixture, options):
    text = run("report", fixture / "trace", *options).stdout
    assert max(map(len, text.splitlines())) <= 100
    assert " MIN" in text or "min" not in options


def test_a_long_name_is_cut_in_text_alone(path):
    name = "長" * 80
    with Trace(path) as trace:
        trace.row("svm_kvm_exit", 999, name)
        trace.vcpu().handled(10, 999, 5)
    assert name in by_name(path)
    assert "\n" + "長" * 23 + "... " in run("report", path).stdout


def printed(*arguments):
    return set(re.findall(r" cpu \d+ (\w+):", run("print", *arguments).stdout))


def test_print_chooses_events(small):
    path, tables = small.path, {"kvm_statedump_enum", "kvm_statedump_enum_field"}
    assert printed(path, "-e", "kvm_exit") == printed(path, "-e", "kvm_x86_exit") == {
        "kvm_x86_exit"}
    assert printed(path, "-e", "kvm_x86_*,lttng_*", "-x", "kvm_entry") == {
        "kvm_x86_exit", "lttng_statedump_process_state"}
    assert printed(path) - printed(path, "--no-tables") == tables
    assert "(cpuid)" in run("print", path, "--no-tables").stdout
    assert "has no event 'exit'. It has kvm_statedump_enum, " in run(
        "print", path, "-e", "exit", status=1).stderr
    assert "has no event 'kvm_pio'" in run("print", path, "-e", "kvm_exit,kvm_pio").stderr
