# SPDX-License-Identifier: GPL-2.0-only
"""`--symbols`: each format, KASLR, and files that are not what they should be."""

import gzip
import json
from collections import Counter

import pytest

from tracegen import Trace
from tracegen.schema import ISAS, NESTED
from tracegen.symbols import FUNCTIONS, MODULES, TEXT, kallsyms, system_map, vmlinux

from .tool import CPUID, HLT, IO, MSR, NPF, pick, run

SLID = TEXT + 0x1d400000
HALT = HLT, FUNCTIONS["native_safe_halt"] + 10
TIMER = MSR, FUNCTIONS["native_write_msr"] + 4
COPIES = [(NPF, FUNCTIONS["memcpy"] + n) for n in range(3)]
NAMED = {"memcpy": 3, "native_safe_halt": 1}
UNNAMED = {hex(SLID + at): 1 for _, at in [*COPIES, HALT]}

# From the System.map of Debian's 6.1.0-59-amd64, which the guest of acpi-pm ran.
REAL_LINES = """\
ffffffff8107e900 t native_write_msr
ffffffff8107e920 t native_write_idt_entry
ffffffff817a6190 t acpi_pm_read
ffffffff817a61b0 t acpi_pm_check_blacklist
"""


def record(path, exits, base=SLID, isa="svm", **options):
    """Each exit is a reason, and a distance from `base`."""
    with Trace(path, isa, **options) as trace:
        trace.process(100, "web01")
        for n, (reason, at) in enumerate(exits):
            trace.vcpu().handled(1000 + 100 * n, reason, 10, base + at)
    return path


def report(trace, content, *more, status=0):
    """The rows, and the messages."""
    file = trace.parent / "symbols"
    file.write_bytes(content if isinstance(content, bytes) else content.encode())
    done = run("report", "--event=code", "--format=json", "--symbols", f"web01:{file}", trace,
               *more, status=status)
    return [] if status else json.loads(done.stdout)["rows"], done.stderr


def counts(*arguments):
    found, messages = report(*arguments)
    return {row["name"]: row["count"] for row in found}, messages


@pytest.fixture
def guest(path):
    return record(path, [*COPIES, HALT])


@pytest.mark.parametrize("content", [kallsyms(SLID), system_map(), vmlinux()],
                         ids=["kallsyms", "System.map", "vmlinux"])
@pytest.mark.parametrize("landmark, name", [
    (HALT, "native_safe_halt"), (TIMER, "native_write_msr"),
    ((CPUID, FUNCTIONS["native_cpuid"] + 15), "native_cpuid"),
    ((IO, FUNCTIONS["acpi_pm_read"] + 11), "acpi_pm_read")])
def test_functions_are_named_under_kaslr(path, content, landmark, name):
    assert counts(record(path, [*COPIES, landmark]), content) == ({"memcpy": 3, name: 1}, "")


@pytest.mark.parametrize("isa, linked, slide, idle", [
    ("vmx", TEXT, 0x3fe00000, "native_safe_halt"),
    ("arm64", 0xffff800080010000, 0x2a3f51a30000, "cpu_do_idle"),
    ("riscv", 0xffffffff80002000, 0x12600000, "arch_cpu_idle")])
@pytest.mark.parametrize("make", [system_map, vmlinux])
def test_each_architectures_slide_is_found(path, isa, linked, slide, idle, make):
    functions = {"memcpy": 0x100, idle: 0x9000, "other": 0x9010}
    record(path, [(max(ISAS[isa].reasons), 0x104), (ISAS[isa].halt, 0x9004)], linked + slide, isa,
           schema=2)
    assert counts(path, make(linked, functions)) == ({"memcpy": 1, idle: 1}, "")


def test_the_only_halt_may_come_late_and_never_end(path):
    with Trace(path) as trace:
        trace.process(100, "web01")
        for n in range(70_000):
            trace.vcpu().handled(1000 + 20 * n, NPF, 10, SLID + FUNCTIONS["memcpy"])
        trace.vcpu().exit(10**7, HLT, SLID + HALT[1])
    assert counts(path, system_map()) == ({"memcpy": 70_000, "native_safe_halt": 1}, "")
    assert "of another boot" in report(path, kallsyms(), status=1)[1]


@pytest.mark.parametrize("content", [system_map(), vmlinux()], ids=["System.map", "vmlinux"])
def test_a_slide_that_cant_be_told_is_not_guessed(path, content):
    found, messages = counts(record(path, COPIES, TEXT), content)
    assert found == {hex(TEXT + at): 1 for _, at in COPIES}
    assert "can't tell how far KASLR slid" in messages


def test_kallsyms_names_modules_and_nothing_between_or_beyond(path):
    gaps = [SLID - 1, SLID + FUNCTIONS["_etext"], SLID + 0x300000, MODULES + 0x2000]
    record(path, [(NPF, rip) for rip in [MODULES + 0x1ff, MODULES + 0x200, SLID, *gaps]], 0)
    found, messages = report(path, kallsyms(SLID))
    assert not messages and {pick(row, "name module id") for row in found} == {
        ("e1000_intr", "e1000", None), ("e1000_xmit_frame", "e1000", None),
        ("startup_64", None, None), *((hex(rip), None, rip) for rip in gaps)}


def test_symbols_name_neither_another_vm_nor_a_nested_guest(path):
    rip = SLID + FUNCTIONS["memcpy"]
    with Trace(path, schema=2) as trace:
        trace.process(100, "web01")
        trace.vcpu().handled(1000, NPF, 10, rip)
        trace.vcpu().exit(2000, NPF, rip, exit_flags=NESTED)
        trace.vcpu(200, 201).handled(3000, NPF, 10, rip)
    assert [pick(row, "pid name nested") for row in report(path, kallsyms(SLID), "--by=vm")[0]] \
        == [(100, hex(rip), True), (100, "memcpy", False), (200, hex(rip), False)]


def test_a_functions_count_is_exact_among_many_functions_and_addresses(path):
    functions = {f"f{n}": 64 * n for n in range(20_000)}
    exits = [(NPF, at) for at in functions.values()]
    exits += [(IO, 64 * (19_000 + n % 10) + n // 10) for n in range(640)]
    found, messages = counts(record(path, exits), kallsyms(SLID, functions))
    truth = Counter(f"f{at // 64}" for _, at in exits)
    assert not messages and sum(found.values()) == len(exits) and found["f19009"] == 65
    assert all(count == truth[name] for name, count in found.items() if name != "others")


def test_a_real_guests_clock_is_named(case):
    trace = case("acpi-pm")
    (trace.parent / "System.map").write_text(REAL_LINES)
    first = json.loads(run("report", "--event=code", "--format=json", trace, "--symbols",
                           trace.parent / "System.map").stdout)["rows"][0]
    assert pick(first, "name mode reason") == ("acpi_pm_read", "kernel", "io")
    assert first["reasons"][0] == {"name": "io", "count": 1160}


@pytest.mark.parametrize("save", [
    lambda text: text.replace("\n", "\r\n"),
    lambda text: "\ufeff" + text,
    lambda text: text.encode("utf-16"),
    lambda text: text.rstrip(),
    lambda text: text.replace("\t", "    ").replace("\n", "  \n\n  "),
    lambda text: "".join(reversed(text.splitlines(True))),
    lambda text: f"root@web01:~# cat /proc/kallsyms\r\n\x1b[?2004l\r{text}root@web01:~# ",
], ids=["crlf", "bom", "utf-16", "no-newline", "spaces", "reversed", "prompt"])
def test_a_file_works_as_people_save_it(guest, save):
    assert counts(guest, save(kallsyms(SLID))) == (NAMED, "")


def test_a_pipe_works(guest):
    assert "memcpy" in run("report", "--event=code", guest, "--symbols", "100:/dev/stdin",
                           input=kallsyms(SLID)).stdout


def test_names_stay_text(guest):
    found, _ = counts(guest, kallsyms(SLID).encode().replace(b"memcpy", b'\x1b[2J"<b>\xff'))
    assert found['\\x1b[2J"<b>\\xff'] == 3


def test_lines_that_are_no_symbols_are_skipped_and_counted(guest):
    found, messages = counts(guest, kallsyms(SLID).replace("ioread8\n", "ioread8\n[ 1.0] oops\n"))
    assert found == NAMED and "not symbols: 1, from line 8" in messages


@pytest.mark.parametrize("end", ["T memcpy\n", "T mem", "ioread8\nffffffff9e"])
def test_a_cut_file_names_nothing_past_its_end(path, end):
    text = kallsyms(SLID)
    record(path, [*COPIES, HALT, TIMER])
    found, messages = counts(path, text[:text.index(end) + len(end)])
    assert found == UNNAMED | {"native_write_msr": 1} and "is cut short" in messages


def test_a_file_that_is_cut_in_a_module_names_none_of_it(path):
    found, messages = counts(record(path, [(NPF, 0x210), (NPF, SLID - MODULES)], MODULES),
                             kallsyms(SLID)[:-12])
    assert found == {hex(MODULES + 0x210): 1, "startup_64": 1} and "is cut short" in messages


def test_kallsyms_of_another_boot_names_the_kernel_but_no_module(path):
    found, messages = counts(record(path, [*COPIES, HALT, (NPF, MODULES - SLID)]),
                             kallsyms(SLID + 0x200000))
    assert found == NAMED | {hex(MODULES): 1} and "of another boot" in messages


@pytest.mark.parametrize("make", [lambda **more: kallsyms(SLID, **more), system_map, vmlinux])
@pytest.mark.parametrize("unmoved", [0, 0x100000], ids=["all", "most"])
def test_a_file_of_another_kernel_is_refused(path, make, unmoved):
    """In a near build of a kernel, the first functions are often where they were."""
    other = {name: at - 0x40 * (at > unmoved) for name, at in FUNCTIONS.items()}
    assert "is of another kernel" in report(record(path, [*COPIES, HALT, TIMER]),
                                            make(functions=other), status=1)[1]


def test_a_file_that_fits_no_exit_is_doubted(path):
    record(path, [(MSR, FUNCTIONS["memcpy"])])
    assert "may be of another kernel" in counts(path, kallsyms(SLID))[1]
    assert "no exit of VM 100 is in a function" in counts(path, kallsyms(TEXT))[1]


def test_a_reboot_is_refused_and_either_boot_can_be_chosen(path):
    record(path, [*COPIES, HALT, *((reason, at + 0x400000) for reason, at in [COPIES[0], HALT])])
    assert "booted again" in report(path, system_map(), status=1)[1]
    assert counts(path, system_map(), "--end", "1350ns") == (NAMED, "")
    assert counts(path, system_map(), "--begin", "1350ns") == (NAMED | {"memcpy": 1}, "")


@pytest.mark.parametrize("content, cause", [
    ("", "has no symbol"),
    ("cat: /proc/kallsyms: Permission denied\n", "has no symbol"),
    ("".join("0" * 16 + line[16:] for line in kallsyms().splitlines(True)), "as root"),
    ("          (null) T _stext\n", "as root"),
    ("ffffffff81000000 D data\n", "names no function"),
    ("ffffffffffffffff B The real System.map is in the linux-image-<version>-dbg package\n",
     "Debian's placeholder"),
    (b"MZ" + bytes(512) + b"HdrS", "vmlinuz"),
    (gzip.compress(kallsyms().encode(), mtime=0), "must be unpacked"),
    (vmlinux(stripped=True), "is stripped"),
    (vmlinux()[:300], "cut short or damaged"),
    (vmlinux()[:16] + b"\1" + vmlinux()[17:], "is a module"),
], ids=lambda value: value if isinstance(value, str) and 0 < len(value) < 30 else "")
def test_a_bad_file_is_refused_with_its_cause(guest, content, cause):
    assert cause in report(guest, content, status=1)[1]


def test_limits(guest):
    assert "limit of 2000000 symbols" in report(guest, "c0000000 t f\n" * 2_000_001, status=1)[1]
    assert "limit of 128 MiB" in report(guest, b"\n" * (129 << 20), status=1)[1]
    (guest.parent / "symbols").unlink()


@pytest.mark.parametrize("files, cause", [
    (["/dev/zero"], "neither text nor ELF"), (["/"], "Is a directory"),
    (["/no/such"], "No such file"), (["a", "b"], "one file for each VM")])
def test_a_bad_option_is_refused(guest, files, cause):
    for name in "ab":
        (guest.parent / name).write_text(kallsyms(SLID))
    assert cause in run("report", "--event=code", guest, *(f"--symbols=100:{f}" for f in files),
                        status=1, cwd=guest.parent).stderr


def test_a_vm_that_comes_late_is_found_or_warned_of(path, tmp_path):
    with Trace(path) as trace:
        for pid, name in (100, "web01"), (200, "web01"), (300, "db01"):
            trace.process(pid, name)
        for n, pid in enumerate([100] * 70_000 + [200, 300]):
            trace.vcpu(pid, pid + 1).span(1000 + 20 * n, NPF, 10, SLID + FUNCTIONS["memcpy"])
    found, messages = counts(path, kallsyms(SLID))
    assert found["memcpy"] == 70_000 and "add --symbols 200:FILE" in messages
    command = "report", "--event=code", path, "--symbols"
    assert "memcpy" in run(*command, f"db01:{tmp_path}/symbols").stdout
    assert "say which VM" in run(*command, tmp_path / "symbols", status=1).stderr
