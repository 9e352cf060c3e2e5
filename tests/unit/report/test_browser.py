"""The page in Chromium. The screenshots stay in .lab/pages; docs/report.png is the one of 64 hosts."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from lab import engine
from plugins.plugin_utils._report import page
from tests.unit.report.fleets import HOSTILE, report

pytestmark = pytest.mark.long
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture
def show(tmp_path):
    assert shutil.which("chromium"), "this needs chromium in PATH"
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)

        def opened(document):
            tab, requests = browser.new_page(viewport={"width": 1100, "height": 700}, offline=True), []
            tab.on("request", lambda request: requests.append(request.url))
            (tmp_path / "page.html").write_text(page.render(document))
            tab.goto((tmp_path / "page.html").as_uri())
            assert requests == [tab.url]
            return tab

        yield opened
        browser.close()


@pytest.mark.parametrize("size", [2, 64])
def test_it_shows_differences_and_pairs_without_scrolling_sideways(show, size):
    tab = show(report(size))
    tab.screenshot(path=engine.STATE / f"pages/{size}.png", full_page=True)
    assert tab.locator("#components .differs").all_inner_texts() == ["3.13", "91b7e0a3c5d2"]
    assert tab.locator("#pairs td[title]").count() == size * (size - 1)
    assert tab.locator("#pairs .outlier").count() == (126 if size == 64 else 0)
    assert tab.evaluate(
        "[...document.querySelectorAll('html, .wide')].every(each => each.scrollWidth <= each.clientWidth)"
    )
    if size == 64:
        colours = {
            tab.locator(f"#pairs td{kind}").first.evaluate("td => getComputedStyle(td).backgroundColor")
            for kind in (".outlier", ".s0")
        }
        assert len(colours) == 2
        assert "node63" not in tab.locator("#components").inner_text()
        tab.locator("#components summary").click()
        assert "node63" in tab.locator("#components").inner_text()


def test_text_from_hosts_stays_text(show):
    tab = show(report(2, HOSTILE, fails=True))
    assert tab.title() != "ran"
    assert tab.locator("body").inner_text().count(HOSTILE) == 4
