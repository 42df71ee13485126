"""The debugger on one 16 by 16 block of a 256 by 256 tiled matmul: time, size and drawing.

    python -m benchmarks.debugger

Exits with 1 on a missed target.
"""

import json
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from playwright.sync_api import sync_playwright

import gpuwidget as gw
from gpuwidget.notebook.debugger.packing import pack
from scripts.chromium import launch

SIZE, TILE, ROUNDS = 256, 16, 5
SECONDS, NOTEBOOK_BYTES, FRAME_MS = 1.0, 2_000_000, 1000 / 60

SOURCE = Path(__file__).parents[1] / "tests/classics/kernels/matmul_tiled.cu"
SHAPE = (SIZE // TILE,) * 2, (TILE, TILE)
CELL = f"""
import gpuwidget as gw
a, b, c = (gw.randn([{SIZE}, {SIZE}]) for _ in range(3))
gw.compile({SOURCE.read_text()!r}).matmul_tiled.debug[{SHAPE}](a, b, c, {SIZE}, {SIZE}, {SIZE})
"""
KEYS = """async (key) => {
  const root = document.querySelector(".gw-debugger");
  for (let count = 0; count < 100; count++) {
    root.dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true}));
    await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  }
}"""


def seconds(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def time_recording(kernel, arguments):
    def record():
        return pack(kernel.debug[SHAPE](*arguments))

    def inspect():
        return kernel.inspect[SHAPE](*arguments)

    first, _ = seconds(record), inspect()
    again, peer = (statistics.median(seconds(f) for _ in range(ROUNDS)) for f in (record, inspect))
    print(
        f"Recording and packing take {again:.2f} s (target {SECONDS:g}), {again / peer:.2f} times "
        f"inspecting the launch. With its builds, the first took {first:.2f} s."
    )
    return again < SECONDS


def size_notebook():
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(CELL)])
    NotebookClient(notebook, store_widget_state=False).execute()
    size = len(json.dumps(notebook))
    print(f"The notebook takes {size / 1e6:.2f} MB (target {NOTEBOOK_BYTES / 1e6:g}).")
    return size < NOTEBOOK_BYTES


def time_drawing(path):
    """The page's own processor time for a step: its script, style, layout and paint."""
    slowest = 0.0
    with sync_playwright() as playwright, launch(playwright) as browser:
        page = browser.new_page(viewport={"width": 1200, "height": 1600})
        page.goto(path.as_uri())
        page.get_by_role("slider").fill("2000")
        page.get_by_role("button", name="sum float").click()
        session = page.context.new_cdp_session(page)
        session.send("Performance.enable")

        def thread_ms():
            metrics = session.send("Performance.getMetrics")["metrics"]
            return next(each["value"] for each in metrics if each["name"] == "ThreadTime") * 1e3

        for name, key in {"forwards": "ArrowRight", "backwards": "ArrowLeft"}.items():
            before = thread_ms()
            page.evaluate(KEYS, key)
            slowest = max(slowest, each := (thread_ms() - before) / 100)
            print(f"A step {name} takes {each:.1f} ms, {each / FRAME_MS:.2f} of a frame.")
    return slowest < FRAME_MS


def main():
    with tempfile.TemporaryDirectory() as folder:
        # So that the first recording finds nothing built.
        os.environ["GPUWIDGET_CACHE_DIR"] = folder
        kernel = gw.compile(SOURCE).matmul_tiled
        arguments = *gw.randn([3, SIZE, SIZE]), SIZE, SIZE, SIZE
        met = [time_recording(kernel, arguments), size_notebook()]
        kernel.debug[SHAPE](*arguments).export_html(path := Path(folder, "matmul.html"))
        return 0 if all([*met, time_drawing(path)]) else 1


if __name__ == "__main__":
    sys.exit(main())
