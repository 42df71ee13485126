"""What is left of a panel and a report once the kernel is gone."""

import nbformat
from playwright.sync_api import expect

from scripts.lab import Notebook, Panel

GOES_BAD = """
x, graph = gw.ones([300, 300]), gw.cuda.CUDAGraph()
x[123, 45] = 2.0**91
with gw.cuda.graph(graph):
    gw.watch(x.mul_(2), "<b>x</b>")
    gw.print_tensor(x[:1, :3], "corner")
with gw.capture_output():
    for _ in range(40):
        graph.replay()
"""
REPORT = """
kernel = gw.compile("__global__ void clash(int* x) { x[0] = threadIdx.x; }").clash
report = kernel.inspect[1, 64](np.zeros(1, np.int32))
report"""


def test_a_reopened_notebook_shows_what_was_last_on_screen(new_page, server, problems):
    notebook = Notebook(page := new_page(), server, "reopened.ipynb")
    notebook.run("import numpy as np\nimport gpuwidget as gw\ngw.Panel()")
    notebook.run(GOES_BAD)
    notebook.run(REPORT)
    stills = page.locator(".gw-still")
    expect(notebook.panel.root.first).to_contain_text("replay 37")
    picture = page.locator(".jp-RenderedImage img")
    expect(picture).to_be_attached()
    before = picture.get_attribute("src")
    notebook.panel.open_tab("Graphs")
    expect(picture).not_to_have_attribute("src", before)
    expect(picture).to_be_attached()
    last = picture.get_attribute("src")
    expect(stills.or_(picture).filter(visible=True)).to_have_count(0)

    notebook.restart_kernel()
    notebook.reload()
    expect(page.get_by_text("model not found")).to_have_count(2)
    expect(page.get_by_text("model not found").filter(visible=True)).to_have_count(0)
    expect(picture).to_be_visible()
    expect(picture).to_have_attribute("src", last)
    expect(stills.first.get_by_text("inf at [123, 45], replay 37")).to_be_visible()
    expect(stills.last.get_by_text("error: race")).to_be_visible()
    page.close()

    assert notebook.path.stat().st_size < 2_000_000
    assert "widgets" not in nbformat.read(notebook.path, 4).metadata
    # JupyterLab logs this for each widget in a saved notebook.
    problems[:] = [each for each in problems if "widget model not found" not in each]


def test_exported_pages_work_with_the_network_off(notebook, server, open_offline):
    notebook.run(GOES_BAD)
    notebook.run(REPORT)
    notebook.run("panel.export_html('panel.html'); report.export_html('report.html')")

    panel = Panel(open_offline(server.root / "panel.html").locator(".gw-panel"))
    expect(panel.root).to_contain_text("Exported 2")
    expect(panel.names).to_have_text(["<b>x</b>", "corner"])
    expect(panel.root).to_contain_text("First infinity: replay 37")
    # This tensor is too large to travel whole, and the place is far from the bad element.
    panel.press("Values")
    place = panel.root.get_by_placeholder("Go to 0, 0")
    place.fill("290, 280")
    place.press("Enter")
    expect(panel.readout).to_contain_text("[290, 280] = 1.3743895e+11")
    panel.choose("corner")
    panel.slide("Replay", 2)
    expect(panel.values).to_have_text(["8"] * 3)
    panel.open_tab("Graphs")
    expect(panel.nodes.first).to_contain_text("multiply")

    page = open_offline(server.root / "report.html")
    expect(page.get_by_text("race").first).to_be_visible()
    page.get_by_role("tab", name="Real GPUs").click()
    expect(page.get_by_text("A100").first).to_be_visible()
