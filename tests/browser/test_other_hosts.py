import socket
import subprocess
import sys
import time

import pytest
from playwright.sync_api import expect

from scripts.lab import TIMEOUT_S, Notebook, Panel

pytestmark = pytest.mark.release

MARIMO_NOTEBOOK = """
# /// script
# [tool.marimo.display]
# theme = "dark"
# ///
import marimo

app = marimo.App(width="medium")

@app.cell
def _():
    import pathlib, threading, time
    import marimo as mo
    import gpuwidget as gw
    again = mo.ui.button(label="Again")
    again
    return again, gw, mo, pathlib, threading, time

@app.cell
def _(again, gw):
    again
    panel = gw.Panel()
    panel
    return (panel,)

@app.cell
def _(gw, panel, pathlib, time):
    panel
    x, graph = gw.zeros([1]), gw.cuda.CUDAGraph()
    with gw.cuda.graph(graph):
        x += 1
        gw.print_tensor(x, name="x")
    graph.replay()
    while not pathlib.Path("seen").exists():
        time.sleep(0.02)
    graph.replay()
    return (graph,)

@app.cell
def _(graph, mo, threading, time):
    graph
    def _count():
        return sum(thread.name == "gpuwidget panel" for thread in threading.enumerate())
    while _count() > 1:
        time.sleep(0.02)
    mo.md(f"Replayed after {time.time()}")
    return
"""


def visit_every_view(panel):
    for tab, text in [
        ("Timeline", "Work in view"),
        ("Graphs", "2 replays"),
        ("Memory", "float32 [1]"),
        ("Device", "Warp size"),
        ("Tensors", "2 of 2"),
    ]:
        panel.open_tab(tab)
        expect(panel.root).to_contain_text(text)
    assert panel.root.bounding_box()["width"] > 600


def test_notebook_7(new_page, server, problems):
    notebook = Notebook(new_page(), server, "seven.ipynb", in_lab=False)
    notebook.run("%load_ext gpuwidget\n%gpu")
    notebook.run(
        """
        import gpuwidget as gw
        x, graph = gw.zeros([1]), gw.cuda.CUDAGraph()
        with gw.cuda.graph(graph):
            x += 1
            gw.print_tensor(x, name="x")
        graph.replay(); graph.replay()
        """
    )
    visit_every_view(notebook.panel)
    notebook.reload()
    expect(notebook.panel.values).to_have_text(["2"])
    notebook.page.close()
    # Notebook 7 logs errors of its own while it loads. The panel's code comes from a blob.
    problems[:] = [text for text in problems if "blob:" in text or "notebook_core" not in text]


@pytest.fixture
def marimo_url(tmp_path):
    (tmp_path / "app.py").write_text(MARIMO_NOTEBOOK)
    with socket.create_server(("127.0.0.1", 0)) as placeholder:
        address = placeholder.getsockname()
    command = [
        sys.executable,
        "-m",
        "marimo",
        "run",
        "--headless",
        f"--port={address[1]}",
        "app.py",
    ]
    with subprocess.Popen(command, cwd=tmp_path) as process:
        try:
            deadline = time.monotonic() + TIMEOUT_S
            while True:
                with socket.socket() as probe:
                    if probe.connect_ex(address) == 0:
                        break
                assert process.poll() is None
                assert time.monotonic() < deadline
                time.sleep(0.1)
            yield f"http://127.0.0.1:{address[1]}"
        finally:
            process.kill()


def test_marimo(new_page, marimo_url, tmp_path):
    page = new_page()
    page.goto(marimo_url)
    panel = Panel(page.locator(".gw-panel"))
    expect(panel.values).to_have_text(["1"])
    (tmp_path / "seen").touch()
    expect(panel.values).to_have_text(["2"])
    visit_every_view(panel)

    # The last cell ends only once the first panel has closed itself.
    stamp = page.get_by_text("Replayed after")
    first = stamp.inner_text()
    page.get_by_role("button", name="Again").click()
    expect(stamp).not_to_have_text(first)
    runs = panel.root.get_by_role("combobox", name="Run")
    expect(runs.get_by_role("option", selected=True)).to_have_text("Run 2")
    expect(panel.position).to_have_text("2 of 2")
    expect(panel.root).to_have_attribute("data-theme", "dark")
    page.close()
