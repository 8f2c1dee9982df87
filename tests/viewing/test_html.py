# SPDX-License-Identifier: GPL-2.0-only
"""The page, as Chromium shows it."""

import pytest

from browser import Browser
from tracegen import Trace, write_bulk
from viewing import CPUID, HOSTILE, HOSTILE_REASON, rows, run

REPORT_KEYS = "name count timed total_ns min_ns mean_ns p50_ns p99_ns max_ns".split()


class Page:
    def __init__(self, browser, path):
        self.browser, self.path = browser, path

    def show(self, trace, *options):
        run("html", trace, "-o", self.path, *options)
        self.browser.open(self.path)

    def each(self, selector, expression="e.textContent"):
        return self.browser.evaluate(
            f"[...document.querySelectorAll('{selector}')].map(e => {expression})")

    def table(self, name, keys):
        """The exact values that its cells show when pointed at."""
        found = self.each(f"#{name} tbody tr",
                          "Object.fromEntries([...e.cells].map(c => [c.dataset.key, c.title]))")
        return [[row.get(key) or "0" for key in keys] for row in found]

    def choose(self, vm):
        self.each("#vm", f"(e.value = '{vm}', e.dispatchEvent(new Event('change')))")

    def assert_equals_report(self, trace, *options):
        report = rows("report", trace, *options)
        assert sorted(self.table("reasons", REPORT_KEYS)) == sorted(as_text(report, REPORT_KEYS))
        assert sum(self.each("#timeline .hover", "+e.dataset.count")) == sum(
            row["count"] for row in report)
        assert self.each("#reasons .histogram",
                         "[...e.children].reduce((sum, c) => sum + +c.dataset.count, 0)") == [
            int(timed) for [timed] in self.table("reasons", ["timed"])]


def as_text(found, keys):
    return [[str(row.get(key) or 0) for key in keys] for row in found]


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("chromium"))
    yield browser
    browser.close()


@pytest.fixture
def page(browser, tmp_path):
    """Every test also checks that the console is clean, and that nothing else was fetched."""
    page = Page(browser, tmp_path / "report.html")
    yield page
    assert browser.console() == []
    urls = {event["request"]["url"] for event in browser.seen("Network.requestWillBeSent")}
    assert urls - {"data:,"} == {page.path.as_uri()}


def test_numbers_equal_the_commands(page, recorded):
    page.show(recorded)
    page.assert_equals_report(recorded)
    keys = "tid vcpu total_ns guest_ns kvm_ns vmm_ns polling_ns asleep_ns preempted_ns".split()
    assert page.table("vcpus", keys) == as_text(rows("vcpus", recorded), keys)
    slowest = rows("slowest", recorded)[:10]
    assert page.table("slowest", ["duration_ns"])[:10] == as_text(slowest, ["duration_ns"])
    assert page.each("#loss", "e.hidden") == [True]


def test_the_filter_changes_every_section(page, lossy):
    page.show(lossy)
    assert page.each("#vm option") == ["All (2)", "web (100)", "db (200)"]
    page.choose(200)
    page.assert_equals_report(lossy, "--pid", 200)
    assert page.each("#reasons tbody tr:first-child td")[:9] == [
        "io", "3", "2", "170 ns", "70 ns", "85 ns", "70 ns", "100 ns", "100 ns"]
    assert page.table("vcpus", ["tid"]) == [["203"]]
    assert page.table("slowest", ["duration_ns"]) == [["100"], ["70"], ["6"]]
    page.choose(100)
    page.assert_equals_report(lossy, "--pid", 100)
    assert page.table("slowest", ["name", "duration_ns"]) == [
        ["cpuid", str(1981 - 20 * i)] for i in range(15)]
    page.choose("all")
    page.assert_equals_report(lossy)


def test_a_heading_sorts(page, lossy):
    page.show(lossy)
    page.each("#reasons th:nth-child(9) button", "e.click()")
    assert page.table("reasons", ["name"]) == [["hlt"], ["cpuid"], ["io"], ["0x999"]]


def test_loss_is_marked_where_it_happened(page, lossy):
    page.show(lossy)
    assert "42 discarded events" in page.each("#loss", "e.hidden ? '' : e.textContent")[0]
    ticks = dict(page.each("#timeline text", "[e.textContent, +e.getAttribute('x')]"))
    [edges] = page.each("#timeline .lost", "[e.getBBox().x, e.getBBox().x + e.getBBox().width]")
    assert edges == pytest.approx([ticks["3 ms"], ticks["4 ms"]], abs=0.01)


def test_names_stay_text(page, hostile):
    page.show(hostile)
    assert page.each("img") == []
    assert len(page.each("script")) == 2
    assert page.each("h1") == ["KVM exits on </title><img>"]
    assert page.each("#vm option")[1:] == [
        f"{name} ({100 * i})" for i, name in enumerate(HOSTILE.values(), 1)]
    assert page.each("#reasons td:first-child") == [HOSTILE_REASON]


def test_a_time_in_which_nothing_happened(page, lossy):
    page.show(lossy, "--end", "1ns")
    assert page.each("#timeline") == ["No exits."]


def test_ten_million_exits_fit_in_5_mb(page, tmp_path):
    counts = write_bulk(tmp_path / "trace", 10_000_000, spans=True)
    page.show(tmp_path / "trace")
    for stream in tmp_path.glob("trace/kernel/kvm_*"):
        stream.unlink()
    assert page.path.stat().st_size < 5_000_000
    assert {name: int(count) for name, count in page.table("reasons", ["name", "count"])} == counts
    assert sum(page.each("#timeline .hover", "+e.dataset.count")) == 10_000_000


def test_a_thousand_vms_fit_too(page, tmp_path):
    with Trace(tmp_path / "trace") as trace:
        for i in range(8000):
            pid = 10 + i // 8 * 2
            trace.vcpu(pid, pid + 1).handled(100 * i, CPUID + i % 8, 10)
    page.show(trace.path)
    assert page.path.stat().st_size < 5_000_000
    page.assert_equals_report(trace.path)
    offered = len(page.each("#vm option")) - 1
    assert f"leaves out the quietest {1000 - offered} VMs" in page.each("footer")[0]
    assert "Not shown: 744 more vCPUs." in page.each("#vcpus .note")


def test_the_page_has_the_commands_warnings(page, tmp_path):
    with Trace(tmp_path / "trace", stock=True) as trace:
        trace.vcpu().handled(10, CPUID, 5)
    said = run("html", trace.path, "-o", "-").stderr.splitlines()
    page.show(trace.path)
    assert [f"lttng-kvm: warning: {text}" for text in page.each("#warnings li")] == said
    assert said and page.each("#warnings", "e.hidden") == [False]
