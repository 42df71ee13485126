"""Loading JupyterLab is slow, so the tests share one page."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

import gpuwidget as gw
from scripts.chromium import launch
from scripts.lab import Notebook, run_server

RESULTS = Path(__file__).parents[2] / "test-results"

PRELUDE = """
%reset -f
%load_ext gpuwidget
import pathlib, time
import ipywidgets
import numpy as np
import gpuwidget as gw
from gpuwidget.tensordebug.record_log import record_log

ipywidgets.Widget.close_all()
record_log.clear()

def show(values, name, dtype=None):
    with gw.capture_output():
        gw.print_tensor(gw.tensor(values, dtype), name=name)

def wait_for(path):
    while not pathlib.Path(path).exists():
        time.sleep(0.02)
"""

expect.set_options(timeout=60_000)


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    with run_server(tmp_path_factory.mktemp("lab"), {"GPUWIDGET_BACKEND": gw.backend()}) as server:
        yield server


# Not for the session: Playwright's event loop would get in the way of other tests.
@pytest.fixture(scope="package")
def browser():
    with sync_playwright() as playwright, launch(playwright) as browser:
        yield browser


@pytest.fixture(scope="package")
def problems():
    return []


@pytest.fixture(scope="package")
def new_page(browser, problems):
    """Makes a page whose console errors and outside requests fail the test."""

    def new_page():
        page = browser.new_page(viewport={"width": 1200, "height": 1400}, locale="en-US")
        page.on("console", lambda note: note.type == "error" and problems.append(note.text))
        page.on("pageerror", lambda error: problems.append(error.stack))
        page.route(
            re.compile(r"^http(?!://127\.0\.0\.1:)"),
            lambda route: (problems.append(f"Fetched {route.request.url}"), route.abort()),
        )
        return page

    return new_page


@pytest.fixture(autouse=True)
def no_problems(browser, problems, request):
    failed_before = request.session.testsfailed
    yield
    seen = problems.copy()
    problems.clear()
    if request.session.testsfailed > failed_before:
        for number, page in enumerate(page for each in browser.contexts for page in each.pages):
            page.screenshot(path=RESULTS / f"{request.node.name}-{number}.png")
    assert not seen, "\n".join(seen)


@pytest.fixture(scope="package")
def shared_notebook(new_page, server):
    return Notebook(new_page(), server, "shared.ipynb")


def begin(notebook):
    notebook.run(PRELUDE)
    notebook.run("panel = gw.Panel()\npanel")
    expect(notebook.panel.root).to_be_visible()
    return notebook


@pytest.fixture
def notebook(shared_notebook):
    """A notebook with no records, whose last cell shows `panel`."""
    shared_notebook.clear()
    return begin(shared_notebook)


@pytest.fixture
def new_notebook(shared_notebook):
    """The same, with a kernel that has not used its device."""
    shared_notebook.clear()
    shared_notebook.restart_kernel()
    return begin(shared_notebook)


@pytest.fixture
def open_offline(browser, problems):
    context = browser.new_context(offline=True, locale="en-US")

    def open_offline(path):
        page = context.new_page()
        page.on("console", lambda note: note.type == "error" and problems.append(note.text))
        page.on("pageerror", lambda error: problems.append(error.stack))
        page.goto(path.as_uri())
        return page

    yield open_offline
    context.close()
