"""The debugger: in an exported page, in JupyterLab, and in a notebook that was saved."""

import numpy as np
import pytest
from playwright.sync_api import expect

import gpuwidget as gw
from scripts.lab import Debugger, Notebook

SOURCE = """struct Pair { int low; float high; };
__device__ int twice(int v) {
    return 2 * v;  // </script><b>text</b>
}
__global__ void mirror(int* out, int n) {
    __shared__ int tile[64];
    int t = threadIdx.x, *mine = out + blockIdx.x * 64 + t;
    Pair pair{t, 0.5f};
    tile[t] = twice(t);
    __syncthreads();
    if (t % 2 && mine <= out + n)
        *mine = tile[63 - t];
}"""
COMPILE = f"import numpy as np, gpuwidget as gw\nmirror = gw.compile({SOURCE!r}).mirror\n"


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    path = tmp_path_factory.mktemp("debugger") / "mirror.html"
    gw.compile(SOURCE).mirror.debug[2, 64](np.zeros(128, np.int32), 128).export_html(path)
    return path


@pytest.fixture
def debugger(exported, open_offline):
    return Debugger(open_offline(exported).get_by_role("application", name="Debugger"))


def test_stepping_both_ways_by_mouse_and_keyboard(debugger):
    debugger.press("Step over", times=3)
    expect(debugger.story).to_contain_text("Warp 0 ran line 8 with 32 lanes")
    expect(debugger.value("mine", 5)).to_have_text("out + 5")
    expect(debugger.value("pair", 5)).to_have_text("{low: 5, high: 0.5}")
    expect(debugger.value("pair", 5)).to_have_attribute("data-changed", "true")
    expect(debugger.value("t", 5)).to_have_attribute("data-changed", "false")

    debugger.keys("ArrowRight", "ArrowRight")
    expect(debugger.line).to_contain_text("int twice(int v)")
    expect(debugger.value("v", 7)).to_have_text("7")
    expect(debugger.element("tile", 7)).to_have_text("?")
    debugger.keys("o")
    expect(debugger.story).to_contain_text("Thread 0 wrote tile[0]")
    expect(debugger.element("tile", 7)).to_have_text("14")

    debugger.press("Step back")
    expect(debugger.line).to_contain_text("</script><b>text</b>")
    expect(debugger.element("tile", 7)).to_have_text("?")
    debugger.keys("Home", "n")
    expect(debugger.value("out", 0)).to_have_text("out")
    expect(debugger.value("t", 0)).to_have_count(0)


def test_running_to_a_barrier_a_line_and_a_time(debugger):
    debugger.press("Run to the next barrier")
    expect(debugger.line).to_contain_text("w0\N{EN DASH}1")
    expect(debugger.story).to_contain_text("with 32 lanes. Thread 0 is in warp 0.")
    expect(debugger.element("tile", 63)).to_have_text("126")
    debugger.press("Run to line 12")
    expect(debugger.story).to_contain_text("with 16 lanes. Thread 0 took no part")
    expect(debugger.row(2)).to_have_attribute("data-active", "false")
    expect(debugger.row(3)).to_have_attribute("data-active", "true")

    debugger.root.get_by_role("button", name="t int", exact=True).click()
    expect(debugger.root.get_by_role("figure")).to_have_text("t from 0 to 63")
    debugger.root.get_by_role("button", name="pair").click()
    expect(debugger.value("pair.low", 3)).to_have_text("3")
    debugger.root.get_by_role("slider").fill("2")
    expect(debugger.line).to_contain_text("int t = threadIdx.x")
    expect(debugger.root.get_by_role("figure")).to_have_text("t from 0 to 31")


def test_an_element_leads_to_the_step_and_thread_that_wrote_it(debugger):
    debugger.keys("End")
    debugger.element("tile", 41).click()
    expect(debugger.story).to_contain_text(
        "Warp 1 ran line 9 with 32 lanes. Thread 41 wrote tile[41]"
    )
    expect(debugger.row(41)).to_have_attribute("aria-selected", "true")
    debugger.element("out", 3).click()
    expect(debugger.story).to_contain_text("Thread 3 read tile[60] and wrote out[3]")
    debugger.element("out", 2).click()
    expect(debugger.story).to_contain_text("No thread of this block writes out[2]")
    expect(debugger.root.get_by_role("button", name="Record")).to_have_count(0)


def test_from_a_finding_to_another_block_and_on_to_a_saved_notebook(new_page, server, problems):
    notebook = Notebook(page := new_page(), server, "debugging.ipynb")
    notebook.run(COMPILE + "report = mirror.inspect[2, 64](gw.zeros(101, 'int32'), 101)\nreport")
    page.get_by_role("button", name="Step through it").click()
    debuggers = page.get_by_role("application", name="Debugger")
    in_report = Debugger(debuggers.first)
    expect(in_report.story).to_contain_text("Thread 37 wrote out[101], which is out of bounds")
    expect(in_report.value("mine", 37)).to_have_text("out + 101")

    notebook.run("view = gw.DebuggerView(report.findings[0].debug())\nview")
    live = Debugger(debuggers.nth(1))
    live.choose_block("2")
    expect(live.root).to_contain_text("has no block")
    live.choose_block("0")
    expect(live.line).to_contain_text("void mirror")
    live.keys("b")
    expect(live.line).to_contain_text("__syncthreads")
    expect(notebook.cells).to_have_count(3)
    notebook.run("view.step = 2")
    expect(live.value("mine", 5)).to_have_text("out + 5")

    notebook.restart_kernel()
    notebook.reload()
    saved = Debugger(debuggers.filter(visible=True))
    saved.press("Run to line 12")
    expect(saved.element("out", 1)).to_have_text("124")
    page.close()
    # JupyterLab logs this for each widget in a saved notebook.
    problems[:] = [each for each in problems if "widget model not found" not in each]
