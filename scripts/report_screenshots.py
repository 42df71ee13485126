"""Regenerate the inspector's and the debugger's pictures in docs/images, in a real JupyterLab."""

import re
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from scripts.chromium import launch
from scripts.lab import Debugger, Notebook, run_server

ROOT = Path(__file__).parents[1]

SETUP = f"""
import pathlib
import numpy as np
import gpuwidget as gw

def classic(name, old="", new=""):
    source = pathlib.Path({str(ROOT)!r}, "tests/classics/kernels", name + ".cu").read_text()
    return gw.compile(source.replace(old, new))[name]

gw.manual_seed(0)
a, b, c = gw.randn(40, 40), gw.randn(40, 40), gw.empty(40, 40)
racy = classic("matmul_tiled", "        __syncthreads();\\n    }}", "    }}")
racy = racy.inspect[(2, 3), (16, 16)](a, b, c, 40, 40, 40)
tiled = classic("matmul_tiled").inspect[(3, 3), (16, 16)](a, b, c, 40, 40, 40)
square, out = gw.randn(64, 64), gw.empty(64, 64)
naive = classic("transpose_naive").inspect[(4, 4), (16, 16)](square, out, 64, 64)
padded = classic("transpose_tiled").inspect[(2, 2), (32, 8)](square, out, 64, 64)
fft = classic("fft").inspect[1, 64](np.ones(128, np.complex64))
numbers = np.arange(128, dtype=np.int32)
tree = classic("reduce_interleaved").inspect[1, 128](numbers, np.zeros(1, np.int32), 128)
"""

PICTURES = {
    "source": "racy",
    "arrays": "gw.ReportView(racy, tab='arrays')",
    "sectors": "gw.ReportView(naive, tab='access')",
    "banks": "gw.ReportView(fft, tab='access')",
    "divergence": "gw.ReportView(tree, tab='divergence')",
    "shared": "gw.ReportView(tiled, tab='shared')",
    "models": "gw.ReportView(tiled, tab='model')",
    "pair": "gw.ReportView(naive, padded)",
}


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as home,
        run_server(Path(home), {"GPUWIDGET_BACKEND": "virtual"}) as server,
        sync_playwright() as playwright,
        launch(playwright) as browser,
    ):
        page = browser.new_page(viewport={"width": 1200, "height": 1400})
        notebook = Notebook(page, server, "report.ipynb")
        notebook.run(SETUP)
        for name, code in PICTURES.items():
            notebook.clear()
            notebook.run(code)
            page.locator(".gw-side > *").first.wait_for()
            page.locator(".gw-report").screenshot(path=ROOT / f"docs/images/report-{name}.png")
        notebook.clear()
        notebook.run('classic("matmul_tiled").debug[(3, 3), (16, 16)](a, b, c, 40, 40, 40)')
        debugger = Debugger(page.locator(".gw-debugger").first)
        debugger.keys(*"bbbjjj", *"n" * 8)
        for name in "abc":
            debugger.root.get_by_role("button", name=re.compile(f"^{name} global")).click()
        page.mouse.move(0, 0)
        debugger.root.screenshot(path=ROOT / "docs/images/debugger.png")


if __name__ == "__main__":
    main()
