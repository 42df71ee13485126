"""The built site's live widgets do what the pages around them say."""

import subprocess
import sys

import pytest
from playwright.sync_api import expect

from scripts.guides import DOCS
from scripts.lab import Debugger, Panel

pytestmark = pytest.mark.release


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    subprocess.run([sys.executable, "-m", "sphinx", "--quiet", DOCS, folder], check=True)
    return folder


@pytest.fixture
def widget_of(site, new_page):
    with new_page() as page:

        def widget_of(name):
            page.goto((site / f"{name}.html").as_uri())
            page.locator(".live iframe").scroll_into_view_if_needed()
            return page.frame_locator(".live iframe").locator(".gw-panel, .gw-report, .gw-debugger")

        yield widget_of


@pytest.mark.parametrize("name", ["index", "how-to/find-a-nan"])
def test_the_panel_leads_to_the_cause(widget_of, name):
    panel = Panel(widget_of(name))
    expect(panel.readout).to_contain_text("[3, 17] = NaN")
    panel.choose("learn.scores")
    panel.go_to_replay(710)
    expect(panel.root).to_contain_text("88.75")


def test_the_report_marks_the_race(widget_of):
    report = widget_of("how-to/find-a-race")
    expect(report).to_contain_text("thread 32 read tile[31]")
    report.get_by_role("tab", name="Real GPUs").click()
    expect(report).to_contain_text("A100")


def test_the_debugger_walks_to_the_mistake(widget_of):
    debugger = Debugger(widget_of("how-to/step-through-a-kernel"))
    debugger.keys(*"bbb")
    expect(debugger.element("tile", 0)).to_have_text("4")
    debugger.keys("End")
    expect(debugger.element("tile", 1)).to_have_text("32")
    debugger.element("tile", 0).click()
    expect(debugger.value("stride", 0)).to_have_text("2")
