import json
import re

from playwright.sync_api import expect

import gpuwidget as gw

SPIN = """%%cuda
__global__ void spin(volatile float* x, int rounds) {
    for (int i = 0; i < rounds; ++i) *x = *x + 1.0f;
}"""


def test_the_timeline_shows_streams_waits_and_times_and_exports_them(new_notebook):
    notebook, panel = new_notebook, new_notebook.panel
    notebook.run(SPIN)
    notebook.run("x, y, side = gw.zeros([1]), gw.zeros([1]), gw.cuda.Stream(); spin[1, 1](x, 1)")
    panel.open_tab("Timeline")
    panel.timeline.press("ArrowLeft")
    expect(panel.readout).to_contain_text(re.compile("Kernel spin · .*(host|CPU) time"))

    notebook.run(
        """
        gw.cuda.synchronize(); time.sleep(0.3)
        with gw.cuda.nvtx.range("<b>step</b>"):
            spin[1, 1](x, 2**24)
            side.wait_stream(gw.cuda.current_stream())
            with side:
                y.copy_(x)
        gw.cuda.synchronize()
        """
    )
    work = panel.rows("Work in view")
    expect(work.filter(has_text=re.compile(r"\d [nµm]?s$"))).to_have_count(3)
    expect(work.filter(has_text="<b>step</b>")).to_have_count(1)
    streams = panel.root.get_by_role("list", name="Streams").get_by_role("listitem")
    expect(streams).to_have_text([re.compile("^default stream"), re.compile("^stream 0x")])

    for readout in [
        "Kernel spin · .*s (CPU|device) time",
        "Event record",
        "Event wait.*for default",
    ]:
        panel.timeline.press("ArrowRight")
        expect(panel.readout).to_contain_text(re.compile(readout))
    panel.timeline.press("ArrowRight")
    panel.timeline.press("Enter")
    expect(work.filter(has_text="spin")).to_have_count(0)
    middle = {
        "x": panel.timeline.bounding_box()["width"] / 2,
        "y": panel.timeline.bounding_box()["height"] - 18,
    }
    panel.timeline.click(position={"x": 5, "y": 5})
    expect(panel.readout).to_contain_text("Point at work")
    panel.timeline.hover(position=middle)
    expect(panel.readout).to_contain_text("copy of 4 B on device")
    panel.press("All")
    expect(work.filter(has_text="spin").get_by_role("cell").nth(1)).to_have_text("2")

    with notebook.page.expect_download() as download:
        panel.press("Export trace")
    events = json.loads(download.value.path().read_text())["traceEvents"]
    clocks = [event["args"]["clock"] for event in events if event["name"] == "spin"]
    assert clocks == ["device" if gw.backend() == "virtual" else "host", "device"]


def test_a_graph_is_drawn_with_its_dependencies_and_replays(notebook):
    panel = notebook.panel
    panel.open_tab("Graphs")
    notebook.run(
        """
        x, y, side, fork = gw.ones([4]), gw.ones([4]), gw.cuda.Stream(), gw.cuda.CUDAGraph()
        with gw.cuda.graph(fork):
            x += 1
            side.wait_stream(gw.cuda.current_stream())
            x *= 2
            with side:
                y -= 1
            gw.cuda.current_stream().wait_stream(side)
            x += y
        """
    )
    expect(panel.nodes.locator("bdi")).to_have_text(["add", "multiply", "subtract", "add"])
    first, left, right, last = (node.bounding_box() for node in panel.nodes.all())
    assert first["y"] < left["y"] == right["y"] < last["y"]
    panel.nodes.last.focus()
    expect(panel.readout).to_have_text("Node 3, kernel add, waits for 1, 2")
    notebook.run("for _ in range(3): fork.replay()")
    expect(panel.root.locator(".gw-title")).to_contain_text("fork3 replays")

    panel.open_tab("Timeline")
    notebook.run("time.sleep(0.3); fork.replay(); gw.cuda.synchronize()")
    work = panel.rows("Work in view")
    expect(work.filter(has_text="add").get_by_role("cell").nth(1)).to_have_text("2")
    expect(work).to_have_count(4)
    panel.open_tab("Graphs")

    notebook.run(
        "long = gw.cuda.CUDAGraph()\nwith gw.cuda.graph(long):\n    for _ in range(3000): x += 1"
    )
    expect(panel.root.locator(".gw-title")).to_contain_text("3,000 kernel nodes")
    panel.root.locator(".gw-diagram").evaluate("frame => frame.scrollTo(0, frame.scrollHeight)")
    expect(panel.nodes.last).to_have_accessible_name("Node 2999, kernel add, waits for 2998")
    assert panel.nodes.count() < 20
    notebook.run("long.reset()")
    expect(panel.root.locator(".gw-title")).to_contain_text("fork")
