# SPDX-License-Identifier: GPL-2.0-only
"""Using the page: Back, the mouse, touch, the keyboard, a phone, paper and forced colours."""

import io
import re
import subprocess

import pytest
from PIL import Image

from browser import Browser
from page import MS, Page
from page import browser_fixture, page_fixture  # noqa: F401
from tracegen import Trace
from viewing import CPUID, HLT, IO, rows

MSR = 124
POINTERS = pytest.mark.parametrize("pointer", ["mouse", "touch"])


@pytest.fixture(scope="module")
def burst(tmp_path_factory):
    """In one second, web exits each millisecond. db has 300 of `io` from 612 ms to 612.3 ms."""
    with Trace(tmp_path_factory.mktemp("burst")) as trace:
        trace.process(100, "web")
        trace.process(200, "db")
        web, db = trace.vcpu(100, 101), trace.vcpu(200, 201, cpu=1)
        for i in range(1000):
            web.handled(i * MS + 500, CPUID, 1000)
        web.handled(1000 * MS - 100, MSR, 100)
        db.handled(MS, HLT, 500 * MS)
        db.handled(600 * MS, MSR, 2 * MS)
        for i in range(300):
            db.handled(612 * MS + 1000 * i, IO, 123)
    return trace.path


def fragment(page):
    return page.browser.evaluate("location.hash")


def assert_shows_db(page):
    page.wait_for("#about", "db (200) · 302 exits")
    assert page.one("#vm", "e.selectedOptions[0].text") == "db (200)"
    assert page.column("reasons", "name") == ["io", "msr", "hlt"]
    assert fragment(page) == "#vm=200"


def test_back_returns_to_the_chosen_vm(page, burst, tmp_path):
    other = tmp_path / "other.html"
    other.write_text("<!DOCTYPE html><meta charset=utf-8><link rel=icon href=data:,>")
    page.urls.add(other.as_uri())
    page.show(burst)
    page.focus("#vm")
    page.browser.press("d")
    assert_shows_db(page)
    assert page.focused() == "vm"
    page.browser.go(other.as_uri())
    page.browser.back()
    assert_shows_db(page)
    page.browser.command("browsingContext.reload", wait="complete")
    assert_shows_db(page)
    page.browser.back()
    page.wait_for("#about", "1,303 exits")
    assert page.one("#vm", "e.value") == "all"


def test_a_vms_row_links_to_it(page, burst):
    page.show(burst)
    page.click("#only-200")
    assert_shows_db(page)
    page.browser.back()
    page.wait_for("#about", "1,303 exits")


def test_a_link_that_does_not_fit_the_page(page, burst):
    page.show(burst)
    page.browser.go(f"{page.path.as_uri()}#vm=5&from=x&to=-1&reasons=nothing")
    page.wait_for("#stale", "no view of the VM")
    assert page.one("#vm", "e.value") == "all"
    assert page.exits_drawn() == 1303


def test_sorting(page, burst):
    page.show(burst)
    page.focus("#reasons-by-timed")
    page.browser.press("Tab", "Enter")
    assert page.column("reasons", "name") == ["msr", "cpuid", "io", "hlt"]
    assert page.each("#reasons tbody:last-child th")[1:] == ["hlt"]
    assert page.focused() == "reasons-by-total_ns"
    assert page.one("#reasons [aria-sort]", "e.ariaSort") == "descending"
    page.browser.press(" ")
    assert page.column("reasons", "name") == ["io", "cpuid", "msr", "hlt"]
    assert page.one("#reasons [aria-sort]", "e.ariaSort") == "ascending"
    top = page.box("#reasons-by-total_ns")["top"]
    page.click("#reasons-by-total_ns")
    assert page.one("#reasons-by-total_ns", "e.getBoundingClientRect().top") == top
    page.choose(200)
    assert page.column("reasons", "name") == ["msr", "io", "hlt"]
    page.click("#reasons-by-name")
    assert page.column("reasons", "name") == ["io", "msr", "hlt"]


@pytest.mark.parametrize("means", ["touch", "keyboard"])
def test_a_row_unfolds_to_its_exact_times(page, burst, means):
    page.show(burst)
    name = "#reasons tbody:first-of-type .row:nth-child(2) button"
    if means == "touch":
        page.stroke("touch", name)
    else:
        page.focus(name)
        page.browser.press("Enter")
        assert page.focused() == page.one(name, "e.id")
    page.wait_for("#reasons .details", "Total")
    [details] = page.details("reasons")
    assert details["Total"] == "36,900 ns"
    assert details["64 ns to 128 ns"] == "300 exits"


def test_a_burst_says_which_vm_and_reason(page, burst):
    page.show(burst)
    assert page.text("#readout") == ("610ms to 620ms, the busiest: 310 exits, 31,000 a second. "
                                     "db (200): io 300 · web (100): cpuid 10.")
    assert page.each("#timeline .legend span")[0] == "db (200): io"


@POINTERS
def test_pointing_reads_a_bar(page, burst, pointer):
    page.show(burst)
    page.stroke(pointer, "#plot", 0.255)
    page.wait_for("#readout", "250ms to 260ms: 10 exits, 1,000 a second. web (100): cpuid 10.")
    assert fragment(page) == ""


@POINTERS
def test_dragging_zooms_and_back_undoes_it(page, burst, pointer):
    page.show(burst)
    page.stroke(pointer, "#plot", 0.625, 0.61, 0.605)
    page.wait_for("#zoomed code", "--begin 600ms --end 630ms")
    options = page.text("#zoomed code").split()
    assert page.exits_drawn() == sum(row["count"] for row in rows("report", burst, *options)) == 331
    assert page.text("#readout").startswith("612ms to 612.2ms, the busiest: 201 exits")
    page.choose(200)
    assert page.text("#zoomed code") == "--pid 200 --begin 600ms --end 630ms"
    assert page.exits_drawn() == 301
    page.browser.back()
    page.wait_for("#about", "1,303 exits")
    page.browser.back()
    page.browser.wait_until("!document.getElementById('zoomed')")
    assert page.exits_drawn() == 1303


def test_the_keyboard_reads_and_zooms(page, burst):
    def after(*keys):
        page.browser.press(*keys)
        assert page.focused() == "plot"
        return re.match(r"\S+ to [\w.]+", page.text("#readout"))[0]

    page.show(burst)
    page.focus("#vms .row:last-child a")
    assert after("Tab") == "610ms to 620ms"
    assert after("Right") == "620ms to 630ms"
    assert after("Home", "Left") == "0 to 10ms"
    assert after("End") == "990ms to 1s"
    after("+")
    assert page.text("#zoomed code") == "--begin 750ms"
    assert after("Home", "Left") == "748ms to 750ms"
    assert page.text("#zoomed code") == "--begin 625ms --end 875ms"
    after("-")
    assert page.each("#zoomed") == []
    after("+", "+", "Escape")
    assert page.exits_drawn() == 1303


def test_a_phone_keeps_names_legends_and_the_timeline_in_view(page, case):
    page.browser.resize(390)
    page.show(case("neighbour"))
    page.each(".row:first-child button", "document.getElementById(e.id).click()")
    assert max(page.each(".scroller", "(e.scrollLeft = 5000, e.scrollLeft)")) > 100
    assert page.one("html", "e.scrollWidth") <= 390
    boxes = page.each(".row th, .legend span, .details dd, #plot, .times span, .finding, select",
                      "e.getBoundingClientRect()")
    assert all(0 <= box["left"] and box["right"] <= 390 for box in boxes)
    assert page.box("#plot")["width"] > 280
    ticks = [box for box in page.each(".times span", "e.getBoundingClientRect()") if box["width"]]
    assert len(ticks) > 2 and all(a["right"] < b["left"] for a, b in zip(ticks, ticks[1:]))
    assert max(page.each(".row th", "e.offsetWidth")) < 390 / 2


def area_in(image, color):
    wanted = tuple(bytes.fromhex(color[1:]))
    return sum(count for count, each in image.getcolors(1 << 24)
               if all(abs(a - b) < 4 for a, b in zip(each, wanted)))


def test_print_has_the_charts_and_the_fixes(page, case, tmp_path):
    page.show(case("acpi-pm"))
    # Each kind of chart gets a colour that nothing else has.
    colors = {".bar": "#ff00ff", ".stack": "#00ffff", ".histogram": "#00ff00", ".swatch": "#0000ff"}
    for chart, color in colors.items():
        page.each(f"{chart} rect", f"e.setAttribute('fill', '{color}')")
    pdf = page.browser.pdf()
    text = subprocess.check_output(["pdftotext", "-", "-"], input=pdf).decode()
    assert "current_clocksource" in text and "Zoom in" not in text
    subprocess.run(["pdftoppm", "-r", "50", "-", tmp_path / "sheet"], input=pdf, check=True)
    sheets = [Image.open(path) for path in tmp_path.glob("sheet*")]
    assert all(sum(area_in(sheet, color) for sheet in sheets) > 50 for color in colors.values())


def test_forced_colours_keep_the_charts(browser, case, tmp_path):
    forced = Browser(browser.name, tmp_path, forced_colors=True)
    try:
        page = Page(forced, tmp_path)
        forced.resize(1240)
        page.show(case("acpi-pm"))
        assert forced.evaluate("matchMedia('(forced-colors: active)').matches")
        image = Image.open(io.BytesIO(forced.screenshot())).convert("RGB")
        for chart in ".bars", "#vcpus .stack", "#takers .stack", ".histogram", ".swatch":
            box = page.each(chart, "e.getBoundingClientRect()")[0]
            part = image.crop([round(box[side]) for side in ("left", "top", "right", "bottom")])
            colored = sum(count for count, rgb in part.getcolors(1 << 24)
                          if max(rgb) - min(rgb) > 60)
            assert colored > part.width * part.height / 20, chart
    finally:
        forced.close()
