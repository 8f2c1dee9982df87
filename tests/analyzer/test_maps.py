# SPDX-License-Identifier: GPL-2.0-only
"""--map. The files in maps/ are of one Linux guest in the lab, and of its QEMU."""

import re
from pathlib import Path

import pytest

from tracegen import Trace

from .accesses import named, touch
from .tool import document, run

MAPS = Path(__file__).parent / "maps"
IOMEM, IOPORTS, TREE, FLAT = ((MAPS / name).read_text()
                              for name in ("iomem", "ioports", "mtree", "mtree-f-o"))
PROC = IOMEM + IOPORTS
# The guest has an IDE disk, an e1000 and two virtio disks.
ADDRESSES = [0x1f7, 0x608, 0x80, 0xc142, 0xc144, 0xc090, 0xfebc3818, 0xfebfb000, 0xfebff004,
             0xfebe1000, 0xfee000b0, 0xd0000000]


def expected(first, second):
    return {
        0x1f7: ("IDE", "command"), 0x608: ("ACPI PM timer", "counter"),
        0x80: ("port 0x80", "I/O delay or POST code"), 0xc142: ("IDE", "DMA status"),
        0xc144: ("IDE", "DMA table"), 0xfebc3818: ("e1000", "transmit tail"),
        0xfebfb000: (first, "queue 0 notify"), 0xfebff004: (second, "queue 1 notify"),
        0xfee000b0: ("LAPIC", "APIC_EOI"), 0xd0000000: (None, None)}


FROM_PROC = expected("virtio (00:02.0)", "virtio (00:03.0)") | {
    0xc090: ("virtio (00:03.0)", "+0x10"), 0xfebe1000: ("virtio (00:03.0)", "+0x0")}
FROM_OWNERS = expected("virtio-blk (virtio-disk0)", "virtio-blk (virtio-disk1)") | {
    0xc090: ("virtio-blk (virtio-disk1)", "queue notify"),
    0xfebe1000: ("virtio-blk (virtio-disk1)", "MSI-X table")}
FROM_ADDRESSES = expected("virtio-blk (0xfebf8000)", "virtio-blk (0xfebfc000)") | {
    0xc090: ("virtio (0xc080)", "queue notify"), 0xfebe1000: ("MSI-X (0xfebe1000)", "MSI-X table")}


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    with Trace(tmp_path_factory.mktemp("maps") / "trace") as trace:
        trace.process(100, "web01")
        touch(trace.vcpu(), ADDRESSES)
    return trace.path


@pytest.fixture
def save(tmp_path):
    def write(text, name="map"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name
    return write


def complaint(trace, file, status=1):
    said = run("report", trace, "--event", "mmio", "--map", file, status=status).stderr
    assert str(file) in said
    return said


@pytest.mark.parametrize("text, names", [
    (PROC, FROM_PROC), (FLAT, FROM_OWNERS), (TREE, FROM_ADDRESSES),
    (re.sub(r" (owner|parent):{.*?}", "", FLAT), FROM_ADDRESSES),
    (FLAT + PROC, FROM_OWNERS), (PROC + FLAT, FROM_OWNERS),
], ids=["proc", "-f -o", "tree", "-f", "both", "both reversed"])
@pytest.mark.parametrize("saved", [
    lambda text: text,
    lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    lambda text: text.replace("\n", "\r\r\n"),
    lambda text: f"2026-01-31 10:00\nroot@web01:~# cat\n(qemu) \x1b[Kinfo mtree\n{text}(qemu) ",
    lambda text: "```\n" + re.sub("(?m)^", "    ", text).replace(" : ", "\xa0: ") + "```\n",
], ids=["plain", "windows", "serial", "prompts", "pasted"])
def test_each_format_as_people_save_it(trace, save, text, names, saved):
    option = ["--map", f"web01:{save(saved(text))}"]
    assert named(trace, *option) == names
    assert document("report", trace, "--event", "mmio", *option)["warnings"] == []


def test_two_files_for_one_vm_and_a_pipe(trace, save):
    assert named(trace, "--map", f"100:{save(IOMEM)}", "--map", save(IOPORTS, "b")) == FROM_PROC
    assert named(trace, "--map", "web01:/dev/stdin", input=PROC) == FROM_PROC


def test_a_tree_is_followed_through_bridges_and_by_priority(path, save):
    tree = """address-space: memory
  0000000000000000-ffffffffffffffff (prio 0, i/o): system
    0000000010000000-000000001000ffff (prio 2, i/o): above
    0000000010000000-000000001001ffff (prio 1, i/o): below
    0000000010020000-000000001002ffff (prio 1, i/o): off [disabled]
    0000000020000000-00000000200fffff (prio 1, i/o): alias window @pci_bridge_pci \
0000000000100000-00000000001fffff
address-space: I/O
  0000000000000000-000000000000ffff (prio 0, i/o): io
memory-region: pci_bridge_pci
  0000000000000000-ffffffffffffffff (prio 0, i/o): pci_bridge_pci
    0000000000200000-000000000021ffff (prio 1, i/o): e1000-mmio
memory-region: pci_bridge_pci
  0000000000000000-ffffffffffffffff (prio 0, i/o): pci_bridge_pci
    0000000000100000-00000000004fffff (prio 0, i/o): virtio-pci-notify-virtio-net
"""
    with Trace(path) as trace:
        touch(trace.vcpu(), [0x10000008, 0x10010008, 0x10020000, 0x20002000, 0x20100000])
    assert named(path, "--map", save(tree), events=["mmio"]) == {
        0x10000008: ("above", "+0x8"), 0x10010008: ("below", "+0x10008"), 0x10020000: (None, None),
        0x20002000: ("virtio-net", "queue 2 notify"), 0x20100000: (None, None)}


def test_an_arm64_guests_files(path, save):
    text = """09000000-09000fff : pl011@9000000
  09000000-09000fff : 9000000.pl011 pl011@9000000
0a003e00-0a003fff : a003e00.virtio_mmio virtio_mmio@a003e00
00000000-0000ffff : pcie@10000000
  00001000-0000107f : 0000:00:01.0
"""
    with Trace(path, "arm64") as trace:
        touch(trace.vcpu(), [0x9000000, 0xa003e50, 0x1000], ports=False)
    assert named(path, "--map", save(text), events=["mmio"]) == {
        0x9000000: ("serial port", "transmit"), 0xa003e50: ("virtio (0xa003e00)", "queue notify"),
        0x1000: (None, None)}


def zeros(text):
    return re.sub(r"(?m)^( *)(\w+)-\w+",
                  lambda line: line[1] + "-".join(["0" * min(len(line[2]), 8)] * 2), text)


CIRCLE = """address-space: memory
  0000-ffff (prio 0, i/o): alias a @a 0000-ffff
memory-region: a
  0000-ffff (prio 0, i/o): a
""" + "    0000-ffff (prio 0, i/o): alias a @a 0000-ffff\n" * 9


@pytest.mark.parametrize("text, why", [
    (zeros(IOMEM), "without root"), (IOMEM + zeros(IOPORTS), "without root"),
    ("", "empty"), ("cat: /proc/iomem: Permission denied\n", "no range"),
    ("ffffffff81000000 T _text\n", "no range"), (PROC.encode("utf-16"), "UTF-16"),
    (IOMEM[:IOMEM.index("febdffff") + 3], "line 15 is cut"), (IOMEM + "feb", "line 31 is cut"),
    (FLAT[:FLAT.index("(prio 1") + 9], "is cut"), (FLAT[:FLAT.index("FlatView #2")], "is cut"),
    (IOMEM + "00002000-00001000 : backwards\n", "line 31"),
    ("00001000-00001fff : a\n" * 65537, "limit of 65536"), (CIRCLE, "limit"),
], ids=lambda value: value[:20] if isinstance(value, str) else "bytes")
def test_a_bad_map_is_refused_with_its_cause(trace, save, text, why):
    assert why in complaint(trace, save(text))


def test_what_is_no_file_of_text(trace, tmp_path):
    assert "limit of 16 MiB" in complaint(trace, "/dev/zero")
    assert "No such file" in complaint(trace, tmp_path / "none")
    assert "directory" in complaint(trace, tmp_path)


@pytest.mark.parametrize("text", [
    IOMEM[:IOMEM.index("e1000") + 3], IOMEM[:IOMEM.index("  febe0000")],
    IOPORTS[:IOPORTS.index("  0170")], FLAT[:FLAT.index("FlatView #3")],
], ids=["in a name", "iomem", "ioports", "mtree"])
def test_a_map_that_seems_cut_is_used_with_a_warning(trace, save, text):
    assert re.search("warning: .* cut", complaint(trace, save(text), status=0))


def test_names_stay_text(trace, save):
    option = ["--map", save(b'd0000000-d0000fff : =\x1b[2J"<b>\xff' + b"x" * 5000 + b"\n")]
    device = named(trace, *option)[0xd0000000][0]
    assert device.startswith('=\\x1b[2J"<b>\\xffxx') and len(device) == 64
    for format in "text", "csv":
        out = run("report", trace, "--event", "device", "--format", format, *option).stdout
        assert "\x1b" not in out and (format == "text" or "\"'=" in out)


def test_a_map_needs_its_vm_and_a_report_that_uses_it(trace, save):
    assert "100 (web01)" in run("report", trace, "--event", "mmio", "--map", f"db:{save(PROC)}",
                                status=1).stderr
    assert "--event device" in run("report", trace, "--map", save(PROC), status=2).stderr
