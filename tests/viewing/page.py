# SPDX-License-Identifier: GPL-2.0-only
"""The page in a browser: what a reader sees there, and can do. Import its two fixtures."""

import json
import re

import pytest

from browser import Browser
from viewing import run

BROWSERS = ["chromium", "firefox"]
MS, SECOND = 10**6, 10**9
UNITS = {"ns": 1, "µs": 1000, "ms": MS, "s": SECOND}
# For a test that is heavy, or in which the browser makes no difference.
in_one_browser = pytest.mark.parametrize("browser", BROWSERS[:1], indirect=True, scope="module")


def nanoseconds(text):
    number, unit = re.fullmatch(r"([\d.,]+) ?(\w+)", text).groups()
    return float(number.replace(",", "")) * UNITS[unit]


class Page:
    def __init__(self, browser, folder):
        self.browser, self.folder, self.urls = browser, folder, set()

    def show(self, trace, *options):
        """Returns the command's warnings."""
        self.path = self.folder / f"{len(self.urls)}.html"
        said = run("html", trace, "-o", self.path, *options).stderr
        self.urls.add(self.path.as_uri())
        self.browser.go(self.path.as_uri())
        return said.splitlines()

    def each(self, selector, expression="e.innerText"):
        return self.browser.evaluate(
            f"[...document.querySelectorAll({json.dumps(selector)})].map(e => {expression})")

    def one(self, selector, expression="e.innerText"):
        [found] = self.each(selector, expression)
        return found

    def text(self, selector):
        """Empty if it is not shown."""
        return self.one(selector, "e.checkVisibility() ? e.innerText : ''")

    def table(self, name):
        """Each row's text by its columns' keys. `under` is the line below its name, and `exact`
        has what its cells show when pointed at."""
        return self.each(f"#{name} .row", """({
            ...Object.fromEntries([...e.cells].map(c => [c.dataset.key, c.innerText])),
            [e.cells[0].dataset.key]: e.querySelector('button').innerText,
            under: e.querySelector('th small')?.innerText,
            exact: Object.fromEntries([...e.cells].map(c => [c.dataset.key, +c.title]))})""")

    def column(self, name, key):
        return [row[key] for row in self.table(name)]

    def details(self, name):
        """Of each unfolded row."""
        return self.each(f"#{name} .details", """Object.fromEntries(
            [...e.querySelectorAll('dt')].map(t => [t.innerText, t.nextSibling.innerText]))""")

    def show_all_rows(self):
        self.each(".more button",
                  "e.innerText === 'Show all' && document.getElementById(e.id).click()")

    def choose(self, vm):
        self.each("#vm", f"(e.value = '{vm}', e.dispatchEvent(new Event('change')))")

    def focus(self, selector):
        self.one(selector, "e.focus()")

    def focused(self):
        return self.browser.evaluate("document.activeElement.id")

    def box(self, selector):
        """Scrolls to it first."""
        return self.one(selector, "(e.scrollIntoView({block: 'center', inline: 'nearest'}),"
                                  " e.getBoundingClientRect())")

    def stroke(self, pointer, selector, *fractions):
        """Presses the element in its middle, or drags between these fractions of its width."""
        box = self.box(selector)
        self.browser.stroke(pointer, *(
            (round(box["x"] + box["width"] * fraction), round(box["y"] + box["height"] / 2))
            for fraction in fractions or [0.5]))

    def click(self, selector):
        self.stroke("mouse", selector)

    def wait_for(self, selector, text):
        self.browser.wait_until(f"document.querySelector({json.dumps(selector)})"
                                f"?.innerText.includes({json.dumps(text)})")

    def exits_drawn(self):
        return sum(self.each("#timeline .bar", "+e.dataset.count"))


@pytest.fixture(scope="module", params=BROWSERS, name="browser")
def browser_fixture(request, tmp_path_factory):
    browser = Browser(request.param, tmp_path_factory.mktemp(request.param))
    yield browser
    browser.close()


@pytest.fixture(name="page")
def page_fixture(browser, tmp_path):
    """Every test also checks that the console is clean, and that nothing else was fetched."""
    browser.resize(1240)
    browser.take_events()
    page = Page(browser, tmp_path)
    yield page
    messages, urls = browser.take_events()
    assert not messages, messages
    fetched = {url.split("#")[0] for url in urls if not url.startswith("data:")}
    assert fetched <= page.urls, fetched
