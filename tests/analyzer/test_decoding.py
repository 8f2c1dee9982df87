# SPDX-License-Identifier: GPL-2.0-only
"""`print`, `tables` and the plugin, on what the fixtures don't hold."""

import subprocess

from tracegen import Trace

from .tool import BUILD, CPUID, DEADLINE, IO, document, run


def with_role(path):
    with Trace(path, contexts=True) as trace:
        trace.row("bits", 3, "BOTH")
        trace.row("bits", 1, "LOW")
        trace.rule("kvm_mmu_get_page", "role", "bits", part="access", shift=8, mask=7, is_flags=1)
        trace.rule("kvm_mmu_get_page", "role", "", part="direct", shift=7, mask=1)
        trace.rule("kvm_mmu_get_page", "role", "", part="level", mask=15)
        trace.vcpu().emit(10, "kvm_mmu_get_page", role=0x704)
        trace.cut(20, 30, events=5)
        trace.cut(40, 50, packets=2)
        trace.vcpu().emit(60, "kvm_mmu_get_page", role=0x181)
    return path


def test_a_packed_field_reads_as_its_parts(path, reader):
    printed = run("print", with_role(path), reader=reader).stdout
    assert "role=0x704 (level=4, direct=0, access=BOTH|0x4) vm_pid=100" in printed
    assert "role=0x181 (level=1, direct=1, access=LOW)" in printed
    assert "ctx.pid=100 ctx.tid=101" in printed


def test_the_plugin_in_a_pipeline_keeps_loss(path, tmp_path):
    """Its output is written as CTF, and read again."""
    def babeltrace(*arguments):
        return subprocess.run(["babeltrace2", f"--plugin-path={BUILD}", *arguments], check=True,
                              capture_output=True, text=True, timeout=DEADLINE)

    copy = tmp_path / "copy"
    babeltrace(with_role(path), "-c", "filter.lttng-kvm.decode", "-o", "ctf", "-w", copy)
    done = babeltrace(copy)
    assert 'decoded = "role: level=4, direct=0, access=BOTH|0x4"' in done.stdout
    assert "discarded 5 events" in done.stderr and "discarded 2 packets" in done.stderr


def test_print_filters(small):
    lines = run("print", small.path, "--vcpu", 1).stdout.splitlines()
    assert lines[0] == ("2023-11-14T22:13:20.000000010Z cpu 1 kvm_x86_exit: "
                        f"exit_reason={IO} (io) guest_rip=0x1000 isa=2 vcpu_id=1 reason={IO} (io) "
                        "vm_pid=100 vm_tid=102")
    assert len(lines) == 3
    assert run("print", small.path, "--begin", "2us").stdout.count("kvm_x86_exit:") == 10


def test_tables(small):
    found = document("tables", small.path, "--table", "svm_kvm_exit")
    assert {row["id"]: row["symbol"] for row in found["rows"]} == small.isa.reasons
    assert {rule["field"] for rule in found["fields"]} == {"reason", "exit_reason"}
    assert found["isa"] == "svm"
    assert f"{CPUID:#x}  cpuid" in run("tables", small.path).stdout
    assert "no table 'x'" in run("tables", small.path, "--table", "x", status=1).stderr
