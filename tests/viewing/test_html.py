# SPDX-License-Identifier: GPL-2.0-only
"""What the page says, against the commands' JSON and against traces of known truth."""

import json
import re
from collections import Counter

import pytest

from page import MS, SECOND, in_one_browser, nanoseconds
from page import browser_fixture, page_fixture  # noqa: F401
from tracegen import EPOCH_NS, Trace, symbols, write_bulk
from viewing import CPUID, HOSTILE, HOSTILE_REASON, IO, rows, run

TIMES = "total_ns min_ns mean_ns p50_ns p99_ns max_ns".split()
COSTS = "count total_ns mean_ns max_ns".split()
STATES = "guest_ns kvm_ns vmm_ns polling_ns asleep_ns preempted_ns unknown_ns".split()


def assert_same(shown, expected, keys, names=("name",)):
    """Both the exact values, and the rounded ones that a reader sees."""
    expected = [{**row, "name": f"{row['name']} (nested)"} if row.get("nested") else row
                for row in expected]
    assert (sorted([*(row[key] for key in names), *(row["exact"].get(key, 0) for key in keys)]
                   for row in shown)
            == sorted([*(row[key] for key in names), *(row.get(key) or 0 for key in keys)]
                      for row in expected))
    for row in shown:
        for key in filter(row["exact"].get, keys):
            text, exact = row[key], row["exact"][key]
            if text.endswith("%"):
                assert float(text[:-1]) == pytest.approx(100 * exact / row["exact"]["total_ns"],
                                                         abs=0.051)
            elif key.endswith("_ns"):
                assert nanoseconds(text) == pytest.approx(exact, rel=0.005)
            else:
                assert text.replace(",", "") == str(exact)


def assert_equals_report(page, trace, *options):
    report = rows("report", trace, *options)
    assert_same(page.table("reasons"), report, ["count", "timed", *TIMES])
    assert page.exits_drawn() == sum(row["count"] for row in report)


def assert_equals_explain(page, trace, *options):
    explained = json.loads(run("explain", trace, *options, "--format", "json").stdout)
    shown = page.each(".finding", "e.textContent")
    findings = explained["findings"] + explained["unexplained"]
    assert len(shown) == len(findings)
    for finding in findings:
        texts = [finding["summary"], *finding["evidence"], finding["command"],
                 *(fix[key] for fix in finding["fixes"] for key in ("what", "change", "price"))]
        assert any(all(text in each for text in texts) for each in shown), finding
    assert all(findings[0]["summary"] in each for each in shown[:1])
    assert all(each["needs"] in page.text("#findings") for each in explained["unchecked"])
    keys = "vcpus exits guest_ns halted_ns lost_ns".split()
    assert (sorted([row["exact"][key] for key in keys] for row in page.table("vms"))
            == sorted([vm[key] or 0 for key in keys] for vm in explained["vms"]))


def assert_equals_the_commands(page, trace, *options):
    page.show_all_rows()
    assert_equals_report(page, trace, *options)
    assert_equals_explain(page, trace, *options)
    vcpus = rows("vcpus", trace, *options)
    assert_same(page.table("vcpus"), vcpus, ["tid", "total_ns", *STATES], ())
    slowest = rows("slowest", trace, "-n", 15, *options)
    assert_same(page.table("slowest"), slowest, ["duration_ns", "stall_ns"], ())
    stalls = [row["exact"]["stall_ns"] for row in page.table("slowest")]
    assert stalls == [row["stall_ns"] or 0 for row in slowest]


@pytest.mark.parametrize("name, cause, where", [
    ("neighbour", "waiting for a CPU that VM qemu-system-x86 (pid 738) had",
     {"takers": "VM qemu-system-x86 (738)"}),
    ("acpi-pm", "reading the ACPI PM timer",
     {"devices": "ACPI PM timer", "code": "0xffffffff817a619b"}),
    ("halt-stall", "late while rt-backup (pid 640) ran", {"takers": "rt-backup (640)"}),
])
def test_a_planted_cause_comes_first(page, case, name, cause, where):
    trace = case(name)
    page.show(trace)
    assert page.each("h2")[:2] == ["Findings", "VMs"]
    assert cause in page.each(".summary")[0]
    assert page.each(".summary", "e.getBoundingClientRect().bottom")[0] < 250
    for table, first in where.items():
        assert page.column(table, "name")[0] == first
        assert first in page.each("#vms .row")[0]
    assert_equals_the_commands(page, trace)

    by_vm = "report", trace, "--by", "vm", "--event"
    assert_same(page.table("devices"), rows(*by_vm, "device"), COSTS)
    assert_same(page.table("code"), [row for row in rows(*by_vm, "code") if not row["halt"]], COSTS)
    waits = Counter()
    for vcpu in rows("vcpus", trace):
        for task in vcpu["preempted_by"]:
            neighbour = task["vm"] and task["pid"] != vcpu["pid"]
            waits[vcpu["pid"], task["pid"] if neighbour else (task["tid"], task["name"])] += (
                task["ns"])
    assert [row["exact"]["ns"] for row in page.table("takers")] == sorted(waits.values())[::-1]


def test_a_vm_of_a_real_trace(page, case):
    trace = case("neighbour")
    page.show(trace)
    page.choose(738)
    assert_equals_the_commands(page, trace, "--pid", 738)
    assert page.column("takers", "name")[0] == "VM qemu-system-x86 (160)"
    assert page.text("#devices") == "None."


def test_stalls_are_named_on_the_timeline(page, case):
    page.show(case("halt-stall"))
    assert page.each(".stalls span") == ["rt-backup (640), 809 ms", "rt-backup (638), 766 ms"]
    page.click(".stalls span:nth-of-type(1)")
    assert "held up for 809 ms in hlt, and waited for rt-backup (640)" in page.text("#readout")


@in_one_browser
def test_a_hang_is_not_blamed_on_a_short_wait_inside_it(page, case):
    page.show(case("hang"))
    assert page.each(".stalls span") == ["interrupt (still open), 5.14 s"]
    assert page.column("slowest", "waited")[0] == ""


@in_one_browser
def test_a_cpu_limit_is_not_blamed_on_a_task(page, case):
    trace = case("cgroup-quota")
    page.show(trace)
    first = page.table("takers")[0]
    assert first["name"] == "its own CPU limit"
    assert first["exact"]["ns"] == sum(row["throttled_ns"] for row in rows("vcpus", trace))


@in_one_browser
@pytest.mark.parametrize("name", ["hang", "nested-guest", "missing-stream"])
def test_hard_cases_equal_the_commands(page, case, name):
    trace = case(name)
    page.show(trace)
    assert_equals_the_commands(page, trace)


@in_one_browser
def test_numbers_equal_the_commands(page, recorded):
    page.show(recorded)
    assert_equals_the_commands(page, recorded)
    assert page.text("#loss") == page.text("#filter") == ""


def test_the_menu_changes_every_section(page, lossy):
    page.show(lossy)
    assert page.each("#vm option", "e.text") == ["All (2)", "web (100)", "db (200)"]
    page.choose(200)
    assert_equals_the_commands(page, lossy, "--pid", 200)
    assert page.each("#reasons .row:first-child > *")[:9] == [
        "io", "3", "2", "170 ns", "70 ns", "85 ns", "70 ns", "100 ns", "100 ns"]
    assert page.column("slowest", "duration_ns") == ["100 ns", "70 ns", "6 ns"]
    page.choose(100)
    assert_equals_the_commands(page, lossy, "--pid", 100)
    page.choose("all")
    assert_equals_the_commands(page, lossy)


@in_one_browser
def test_two_vms_of_one_process_are_apart(page, tmp_path):
    with Trace(tmp_path / "trace", schema=2) as trace:
        trace.vcpu(100, 101, vm_id=7).handled(1000, CPUID, 500)
        trace.vcpu(100, 102, vm_id=8, cpu=1).handled(1000, IO, 100)
    page.show(trace.path)
    options = dict(page.each("#vm option", "[e.text, e.value]"))
    for name, reason in ("PID 100, VM 7", "cpuid"), ("PID 100, VM 8", "io"):
        page.choose(options[name])
        assert page.column("reasons", "name") == [reason]


@in_one_browser
def test_maps_and_symbols_name_devices_and_code(page, tmp_path):
    with Trace(tmp_path / "trace") as trace:
        vcpu = trace.vcpu()
        vcpu.exit(1000, IO, symbols.TEXT + symbols.FUNCTIONS["ioread8"] + 2)
        vcpu.emit(1100, "_pio", rw=0, port=0xc044, size=1, count=1)
        vcpu.entry(2000)
    (tmp_path / "ioports").write_text("c040-c07f : <b>widget\n")
    (tmp_path / "kallsyms").write_text(symbols.kallsyms())
    page.show(trace.path, "--map", tmp_path / "ioports", "--symbols", tmp_path / "kallsyms")
    assert page.column("devices", "name") == ["<b>widget"]
    assert page.column("code", "name") == ["ioread8"]


@pytest.fixture(scope="module")
def two_losses(tmp_path_factory):
    """42 events are lost from 3 to 4 ms, and 7 from 6 to 7 ms."""
    with Trace(tmp_path_factory.mktemp("two-losses")) as trace:
        for ms in 0, 1, 2, 4, 5, 7, 8, 9:
            trace.vcpu().handled(ms * MS + 500_000, CPUID, 1000)
        trace.cut(3 * MS, 4 * MS, events=42)
        trace.cut(6 * MS, 7 * MS, events=7)
    return trace.path


def lost_ranges(page):
    return [[row["from_ns"], row["to_ns"], row["count"]] for row in page.table("ranges")]


def test_each_loss_has_its_time_and_count(page, two_losses):
    page.show(two_losses)
    assert "incomplete: 49 discarded events" in page.text("#loss")
    assert lost_ranges(page) == [["3ms", "4ms", "42 discarded events"],
                                 ["6ms", "7ms", "7 discarded events"]]
    ticks = dict(page.each(".times span", "[e.innerText, e.getBoundingClientRect()]"))
    mark = page.each("#timeline .lost", "e.getBoundingClientRect()")[1]
    assert mark["left"] == pytest.approx(ticks["6ms"]["x"] + ticks["6ms"]["width"] / 2, abs=2)
    assert mark["width"] == pytest.approx(page.box("#plot")["width"] / 9.501, abs=3)
    page.stroke("touch", "#plot", 3.5 / 9.5)
    page.wait_for("#readout", "From 3ms to 4ms: 42 discarded events.")


@pytest.mark.parametrize("begin, end, total, ranges", [
    ("5ms", "8ms", "7 discarded events", [["6ms", "7ms", "7 discarded events"]]),
    ("3.5ms", "5ms", "up to 42 discarded events", [["3.5ms", "4ms", "up to 42 discarded events"]]),
    ("4ms", "6ms", None, []),
])
def test_only_loss_inside_the_window_is_shown(page, two_losses, begin, end, total, ranges):
    page.show(two_losses, "--begin", begin, "--end", end)
    assert lost_ranges(page) == ranges
    assert len(page.each("#timeline .lost")) == len(ranges)
    assert f"incomplete: {total}." in page.text("#loss") if total else not page.text("#loss")


@in_one_browser
def test_a_pause_is_marked_and_is_no_loss(page, case):
    trace = case("stop-start")
    page.show(trace)
    pauses = json.loads(run("report", trace, "--format", "json").stdout)["pauses"]
    assert [round(nanoseconds(to) - nanoseconds(at)) for at, to, _ in lost_ranges(page)] == [
        pause["end_ns"] - pause["begin_ns"] for pause in pauses]
    assert len(page.each("#timeline .paused")) == len(pauses) > 0
    assert page.text("#loss") == ""


def test_a_stock_trace_has_no_identity_and_the_warnings(page, tmp_path):
    with Trace(tmp_path / "trace", stock=True) as trace:
        trace.vcpu().handled(10, CPUID, 5)
    said = page.show(trace.path)
    assert said and [f"lttng-kvm: warning: {text}" for text in page.each("#warnings li")] == said
    assert set(run("report", trace.path).stderr.splitlines()) <= set(said)
    for vm in "all", "unknown":
        page.choose(vm)
        assert page.column("vms", "vm") == ["Unknown VM"]
        assert not re.search(r"PID|TID|null|undefined|NaN", page.text("body"))
    assert "kvm_x86_pio" in page.text("#devices")
    assert "sched_switch" in page.text("#takers")


def test_a_filtered_page_says_so_and_its_times_can_be_pasted(page, lossy):
    page.show(lossy, "--vm", "web", "--vcpu", 0, "--begin", "1ms", "--end", "2ms")
    assert page.text("#filter code") == "--pid 100 --vcpu 0 --begin 1ms --end 2ms"
    assert_equals_the_commands(page, lossy, *page.text("#filter code").split())
    ticks = page.each(".times span")
    assert (ticks[0], ticks[-1]) == ("1ms", "2ms")
    at = page.column("slowest", "at_ns")[0]
    [exit] = rows("slowest", lossy, "--begin", at, "--end", at)
    assert exit["time_ns"] == EPOCH_NS + 1000 + 40_000 * 49
    page.click("#slowest .row:first-child button")
    date = page.details("slowest")[0]["Date"]
    assert rows("slowest", lossy, "--begin", date, "--end", date) == [exit]


def test_a_time_in_which_nothing_happened(page, lossy):
    page.show(lossy, "--end", "1ns")
    assert page.text("#timeline") == "No exits."


@pytest.mark.parametrize("exits, begin", [(10_001, "0"), (10_020, "0"), (10_060, "1.99ms")])
def test_a_steady_rate_is_level_to_both_ends(page, tmp_path, exits, begin):
    with Trace(tmp_path / "trace") as trace:
        for i in range(exits):
            trace.vcpu().span(10_000 * i, CPUID, 10)
    page.show(trace.path, "--begin", begin)
    heights = page.each("#timeline .bar", "e.getBBox().height")
    assert len(heights) > 90 and min(heights) > 0.97 * max(heights)


def test_units_suit_the_size(page, tmp_path):
    hours = 3600 * SECOND
    with Trace(tmp_path / "trace", large_header=True) as trace:
        vcpu = trace.vcpu()
        for i, ns in enumerate([999, 999_400, 999_700, 59_990 * MS, 125 * SECOND, 5400 * SECOND]):
            vcpu.handled(i * hours // 2, CPUID, ns)
        vcpu.handled(6 * hours - 1, CPUID, 1)
    page.show(trace.path)
    assert page.column("slowest", "duration_ns") == [
        "1 h 30 min", "2 min 5 s", "1 min", "1.00 ms", "999 µs", "999 ns", "1 ns"]
    assert "7 exits in 6 h ·" in page.text("#about")
    assert page.each(".times span") == ["0", "1h", "2h", "3h", "4h", "5h", "6h"]
    assert page.exits_drawn() == 7


def test_names_stay_text(page, hostile):
    page.show(hostile)
    page.each(".row button", "document.getElementById(e.id).click()")
    assert page.each("img") == []
    assert len(page.each("script")) == 2
    assert page.text("h1") == "KVM exits on </title><img>"
    names = [f"{name} ({100 * i})" for i, name in enumerate(HOSTILE.values(), 1)]
    assert sorted(page.each("#vm option", "e.text")[1:]) == sorted(names)
    assert sorted(page.column("vms", "vm")) == sorted(names)
    assert sorted(page.each("#timeline .legend span")[:4]) == sorted(
        f"{name}: {HOSTILE_REASON}" for name in names)
    assert page.column("reasons", "name") == [HOSTILE_REASON]


def test_the_starved_vcpu_of_320_comes_first(page, tmp_path):
    with Trace(tmp_path / "trace") as trace:
        for i in range(320):
            vcpu = trace.vcpu(1000 + i // 8 * 10, 1001 + i // 8 * 10 + i % 8, i % 8, cpu=i)
            vcpu.entry(1000)
            vcpu.handled(MS, CPUID, 400 * MS if i < 319 else 300 * MS)
            vcpu.handled(SECOND, CPUID, 1000)
        trace.switch(2 * MS, 319, (1398, "vcpu"), (77, "<i>hog"))
        trace.switch(300 * MS, 319, (77, "<i>hog"), (1398, "vcpu"))
    page.show(trace.path)
    first = page.table("vcpus")[0]
    assert [first[key] for key in ("vcpu", "under", "preempted_ns")] == [
        "vCPU 7", "PID 1390", "29.8%"]
    assert page.column("takers", "name") == ["<i>hog (77)"]
    assert "Not shown: 64 more vCPUs." in page.text("#vcpus")
    page.click("#vcpus .more button")
    assert len(page.table("vcpus")) == 256


@in_one_browser
def test_ten_million_exits_fit_in_5_mb(page, tmp_path):
    counts = write_bulk(tmp_path / "trace", 10_000_000, spans=True)
    page.show(tmp_path / "trace")
    for stream in tmp_path.glob("trace/kernel/kvm_*"):
        stream.unlink()
    assert page.path.stat().st_size < 5_000_000
    assert {row["name"]: row["exact"]["count"] for row in page.table("reasons")} == counts
    assert page.exits_drawn() == 10_000_000


@in_one_browser
def test_thousands_of_vms_fit_too_and_the_worst_are_kept(page, tmp_path):
    with Trace(tmp_path / "trace") as trace:
        for i in range(20_000):
            pid = 10 + i % 5000 * 2
            trace.vcpu(pid, pid + 1).span(1000 * i, CPUID + i // 5000, 10 + 500 * (pid == 10008))
        for i in range(400):
            trace.vcpu(10006, 10007).span(12 * MS + 10 * i + 5, IO, 1)
    page.show(trace.path)
    assert page.path.stat().st_size < 5_000_000
    assert_equals_report(page, trace.path)
    assert page.column("vms", "vm")[0] == page.each("#vm option", "e.text")[1] == "PID 10008"
    assert "PID 10006: io 400" in page.text("#readout")
    said = page.text("#vms").replace(",", "")
    assert f"leaves out the {5001 - len(page.each('#vm option'))} VMs" in said
    kept = int(re.search(r"The first 12 of (\d+)", said)[1])
    assert f"Not shown: {5000 - kept} more VMs" in said


@in_one_browser
def test_long_names_and_many_reasons_fit_too(page, tmp_path):
    with Trace(tmp_path / "trace") as trace:
        for i in range(600):
            trace.row("svm_kvm_exit", 2000 + i, f"{i} " + "<é" * 2000)
            trace.vcpu(100 + i % 3 * 2, 101 + i % 3 * 2).handled(1000 * i, 2000 + i, 1 + i)
    page.show(trace.path)
    assert page.path.stat().st_size < 5_000_000
    page.show_all_rows()
    kept = [int(name.split()[0]) for name in page.column("reasons", "name")]
    assert kept and sorted(kept) == list(range(600 - len(kept), 600))
    assert f"Not shown: {600 - len(kept)} more reasons" in page.text("#reasons")
    assert page.exits_drawn() == 600
