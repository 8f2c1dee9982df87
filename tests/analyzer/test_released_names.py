# SPDX-License-Identifier: GPL-2.0-only
"""What a release has named stays. Add to these lists; never take from them."""

import re
import subprocess

import pytest

from .tool import DEADLINE, FIXTURES, TREE, document, run

FILTERS = "--pid --vcpu --begin --end"
FLAGS = {
    "record": "--output --duration --pid --all --light --snapshot-on --url",
    "report": f"--event --by --sort --histogram --format {FILTERS}",
    "vcpus": f"--format {FILTERS}",
    "slowest": f"--limit --halts --format {FILTERS}",
    "diff": f"--event --format {FILTERS}",
    "print": f"--guest {FILTERS}",
    "tables": "--table --format",
    "html": "--output",
    "export": "--output --guest",
    "timesync": "--format",
    "top": "--batch",
    "doctor": "--format",
}
REPORT = ("name id halt count timed count_percent time_percent total_ns min_ns mean_ns p50_ns "
          "p99_ns max_ns")
STATES = "kvm_ns vmm_ns polling_ns asleep_ns preempted_ns unknown_ns"
KEYS = {
    "report": REPORT,
    "report --by host --histogram": f"host histogram {REPORT}",
    "report --by vm --event mmio": f"pid vm access {REPORT}",
    "report --by vcpu": f"pid vm vcpu tid {REPORT}",
    "vcpus": f"pid vm vcpu tid total_ns guest_ns {STATES} preempted_by",
    "slowest": f"name id time_ns duration_ns guest_rip pid vm vcpu tid {STATES} events more_events",
    "diff": "name halt old_count new_count old_rate new_rate rate_change old_load new_load "
            "old_mean_ns new_mean_ns mean_change old_p99_ns new_p99_ns p99_change",
    "tables": "table id symbol",
}
THREAD = "vcpu_id vm_pid vm_tid"
EVENTS = {
    "kvm_(x86|arm64|riscv)_entry": THREAD,
    "kvm_(x86|arm64|riscv)_exit": f"reason {THREAD}",
    "kvm_userspace_exit": "vm_pid vm_tid",
    "vmexit_span": f"reason duration_ns guest_rip {THREAD}",
    "kvm_statedump_host": "schema arch isa lane",
    "kvm_statedump_enum": "table id symbol",
    "kvm_statedump_enum_field": "event field part table shift mask is_flags when_field when_value",
    "kvm_statedump_vcpu": f"{THREAD} tsc_offset tsc_ratio tsc_shift",
    "kvm_statedump_clock": "counter khz",
    "kvm_statedump_gap": "event cpu error",
}
TABLES = {"x86": "vmx_kvm_exit svm_kvm_exit", "arm64": "arm64_kvm_exit arm64_kvm_trap",
          "riscv": "riscv_kvm_exit"}
HEADER = (TREE / "include/schema.h").read_text()


@pytest.mark.parametrize("command", FLAGS)
def test_flags(command):
    assert set(FLAGS[command].split()) <= set(re.findall(r"--[a-z-]+", run(command, "-h").stdout))


@pytest.mark.parametrize("command", KEYS)
def test_json_keys(command):
    traces = [TREE / "tests/fixtures/amd/trace"] * (2 if command == "diff" else 1)
    found = document(*command.split(), *traces)
    assert found["schema"] == 1 and {"events", "packets"} <= set(found["lost"])
    assert set(KEYS[command].split()) <= set(found["rows"][0])


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: path.name)
def test_events_fields_and_tables(fixture):
    metadata = subprocess.check_output(
        ["babeltrace2", "-o", "ctf-metadata", fixture / "trace/kernel"], text=True,
        timeout=DEADLINE)
    for event, fields in EVENTS.items():
        block = re.search(rf'name = "{event}";.*?\n}};', metadata, re.S)
        assert block and set(fields.split()) <= set(re.findall(r" _(\w+);", block[0])), event
    found = document("tables", fixture / "trace")
    assert {"kvm_halt_reason", *TABLES[found["arch"]].split()} \
        <= {row["table"] for row in found["rows"]}


def test_the_module_still_spells_them_so():
    names = [*(name for name in EVENTS if "statedump" in name), "vmexit_span", "reason",
             *THREAD.split(), *" ".join(TABLES.values()).split(), "kvm_halt_reason", "enum_tables"]
    assert set(names) <= set(re.findall(r'#define \w+ "(\w+)"', HEADER))


def test_every_schema_has_a_fixture():
    newest = int(re.search(r"#define SCHEMA_VERSION (\d+)", HEADER)[1])
    printed = "".join(run("print", each / "trace").stdout for each in FIXTURES)
    assert set(map(int, re.findall(r"kvm_statedump_host: schema=(\d+)", printed))) \
        == set(range(1, newest + 1))
