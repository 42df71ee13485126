"""What the panel costs the kernel, the connection, the page and the saved notebook.

    python -m benchmarks.panel [--rounds 9]

It drives a real JupyterLab in Chromium. Exits with 1 on a missed target.
"""

import argparse
import ast
import json
import sys
import tempfile
import time
from bisect import bisect_left
from pathlib import Path

import numpy as np
from playwright.sync_api import expect, sync_playwright

import gpuwidget
from benchmarks.text import small_records
from scripts.chromium import launch
from scripts.lab import Notebook, run_server

STATIC = Path(gpuwidget.__file__).parent / "notebook/static"
TASKS = "disabled-by-default-devtools.timeline"

SETUP = '''
import time
import numpy as np
import gpuwidget as gw

spin = gw.compile("""__global__ void spin(volatile float* x, int rounds) {
    for (int i = 0; i < rounds; ++i) *x = *x + 1.0f;
}""").spin
x = gw.zeros([1])

def loop(launches):
    started, cpu = time.perf_counter(), time.process_time()
    for _ in range(launches):
        spin[1, 1](x, rounds)
    gw.cuda.synchronize()
    return time.perf_counter() - started, time.process_time() - cpu

rounds = 100_000
for _ in range(3):
    rounds = round(rounds * 1e-3 / min(loop(10)[1] / 10 for _ in range(10)))
'''

LOAD = """
small, streams = gw.zeros([16]), [gw.cuda.Stream() for _ in range(3)]
with gw.capture_output():
    for step in range(10_000):
        small += 1
        gw.print_tensor(small, name=f"layer {step % 10}")
for step in range(20_000):
    with gw.cuda.nvtx.range("step"), streams[step % 3] as stream:
        stream.wait_stream(streams[step % 3 - 1])
        spin[1, 1](x, 1)
        spin[1, 1](x, 2)
gw.cuda.synchronize()
gw.print_tensor(gw.randn([4096, 4096]), name="huge")

from gpuwidget.tensordebug.record_log import record_log
from gpuwidget.tensordebug.series import SUMMARY, Subject
rows = np.zeros(10**6, SUMMARY)
rows["replay"] = np.arange(10**6) + 1
rows["max"] = rows["mean"] = 1.00005 ** rows["replay"]
record_log.add_series(Subject("watch", "cuda:0", "float32", (16,), 1), record_log.run).append(rows)
"""

# Five entries a step.
CROWD = """
streams = [gw.cuda.Stream() for _ in range(3)]
for step in range(200_000):
    with streams[step % 3] as stream, gw.cuda.nvtx.range("step"):
        stream.wait_stream(streams[step % 3 - 1])
        spin[1, 1](x, 1)
        spin[1, 1](x, 2)
gw.cuda.synchronize()
"""

WATCH_MESSAGES = """
window.WebSocket = class extends WebSocket {
    constructor(...parts) {
        super(...parts);
        this.addEventListener("message", ({data}) => {
            const head = new TextDecoder().decode(data.slice(0, 1000));
            const [, type] = head.match(/"msg_type": *"(\\w+)"/) ?? [];
            if (type === "comm_msg") noteMessage(Date.now() / 1000, data.byteLength);
        });
    }
};
"""


def slowdowns(notebook: Notebook, rounds: int) -> dict[str, np.ndarray]:
    """For each tab, a loop's median ratio to its neighbours with no panel: by clock and by CPU."""

    def seconds() -> np.ndarray:
        notebook.page.wait_for_timeout(1500)
        return np.array(ast.literal_eval(notebook.run("loop(2000)")))

    ratios: dict[str, list[np.ndarray]] = {"tensors": [], "timeline": []}
    before = seconds()
    for _ in range(rounds):
        notebook.clear()
        notebook.run("panel = gw.Panel(); panel")
        times = {}
        for tab in ratios:
            notebook.run(f"panel.tab = {tab!r}")
            times[tab] = seconds()
        notebook.run("panel.close()")
        after = seconds()
        for tab, taken in times.items():
            ratios[tab].append(2 * taken / (before + after))
        before = after
    return {tab: np.median(each, axis=0) for tab, each in ratios.items()}


def explore(notebook: Notebook) -> None:
    panel, page = notebook.panel, notebook.page
    panel.open_tab("Tensors")
    panel.choose("huge")
    expect(panel.root.get_by_text("Searching")).to_have_count(0)
    panel.heatmap.click()
    panel.heatmap.press("Enter")
    expect(panel.values.first).to_be_visible()
    panel.choose("layer 0")
    expect(panel.position).to_have_text("1,000 of 1,000")
    box = panel.root.get_by_role("slider", name="Record").bounding_box()
    page.mouse.move(box["x"] + box["width"] - 8, box["y"] + 8)
    page.mouse.down()
    page.mouse.move(box["x"], box["y"] + 8, steps=100)
    page.mouse.up()
    panel.choose("watch")
    expect(panel.position).to_have_text("1,000,000 of 1,000,000")
    panel.go_to_replay(800_000)
    for key in ("+", "+", "Enter"):
        panel.root.get_by_role("img", name="Range over time").press(key)
    expect(panel.root.locator(".gw-summary")).to_contain_text("max")
    panel.open_tab("Timeline")
    explore_timeline(notebook)
    for tab in ("Graphs", "Memory", "Device"):
        panel.open_tab(tab)


def explore_timeline(notebook: Notebook) -> None:
    panel, page = notebook.panel, notebook.page
    panel.timeline.press("0")
    box = panel.timeline.bounding_box()
    page.mouse.move(box["x"] + 100, box["y"] + 50)
    page.mouse.move(box["x"] + 600, box["y"] + 50, steps=20)
    for _ in range(12):
        panel.timeline.press("+")


def longest_task_in_a_crowd(notebook: Notebook) -> float:
    """While a million entries arrive, and as they are explored."""
    notebook.clear()
    notebook.run("panel.close(); panel = gw.Panel(tab='timeline'); panel")
    expect(notebook.panel.timeline).to_be_visible()
    notebook.start(CROWD)
    browser = notebook.page.context.browser
    browser.start_tracing(page=notebook.page, categories=[TASKS])
    notebook.finish()
    notebook.panel.timeline.press("0")
    counts = notebook.panel.rows("Work in view").get_by_role("cell")
    expect(counts.filter(has_text="400,000")).to_be_visible()
    explore_timeline(notebook)
    return longest_task_ms(browser.stop_tracing())[1]


def first_records_s(notebook: Notebook) -> float:
    """From running the cell that opens a log of a gigabyte, until the page shows values."""
    path, text = notebook.path.with_name("big.log"), small_records()
    with path.open("w") as file:
        file.writelines(text for _ in range(10**9 // len(text)))
    notebook.run("panel.close()")
    notebook.clear()
    started = time.perf_counter()
    notebook.start("panel = gw.Panel(log='big.log'); panel")
    notebook.page.wait_for_function("document.querySelector('.gw-values span')")
    return time.perf_counter() - started


def longest_task_ms(trace: bytes) -> tuple[float, float]:
    """On the page's main thread: by the clock, and in CPU time."""
    events = json.loads(trace)["traceEvents"]
    main = {
        (e["pid"], e["tid"]) for e in events if e.get("args", {}).get("name") == "CrRendererMain"
    }
    tasks = [
        e for e in events if (e["pid"], e["tid"]) in main and e["name"] == "RunTask" and "tdur" in e
    ]
    return max(e["dur"] for e in tasks) / 1000, max(e["tdur"] for e in tasks) / 1000


def measure(notebook: Notebook, messages: list, rounds: int) -> list[tuple[str, float, float]]:
    notebook.run(SETUP)
    figures = [
        (f"1 ms kernels, {tab} tab: extra {clock} (%)", 100 * float(ratio - 1), 2)
        for tab, ratios in (slowdowns(notebook, rounds) if rounds else {}).items()
        for clock, ratio in zip(("time", "CPU time"), ratios, strict=True)
    ]
    notebook.clear()
    browser = notebook.page.context.browser
    messages.clear()
    browser.start_tracing(page=notebook.page, categories=[TASKS])
    notebook.run("panel = gw.Panel(tab='timeline'); panel")
    notebook.run(LOAD)
    explore(notebook)
    # A new panel is sent everything at once.
    notebook.run("panel.close(); panel = gw.Panel(); panel")
    explore(notebook)
    by_clock, by_cpu = longest_task_ms(browser.stop_tracing())
    notebook.save()

    times = [moment for moment, _ in messages]
    busiest = max(bisect_left(times, moment + 1) - index for index, moment in enumerate(times))
    return [
        *figures,
        ("Messages in the busiest second", busiest, 20),
        ("Largest message (MB)", max(size for _, size in messages) / 1e6, 4),
        ("Saved notebook (MB)", notebook.path.stat().st_size / 1e6, 2),
        ("Longest main-thread task (ms)", by_clock, 200),
        ("Longest main-thread task (CPU ms)", by_cpu, 200),
        ("The same with 10⁶ timeline entries (CPU ms)", longest_task_in_a_crowd(notebook), 50),
        ("First records of a 1 GB log (s)", first_records_s(notebook), 1),
        (
            "Bundle, script and styles (kB)",
            sum(f.stat().st_size for f in STATIC.glob("panel.*")) / 1e3,
            250,
        ),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=9, help="of the slowdown's measurement")
    rounds = parser.parse_args().rounds
    expect.set_options(timeout=120_000)
    with (
        tempfile.TemporaryDirectory() as home,
        run_server(Path(home), {}) as server,
        sync_playwright() as playwright,
        launch(playwright) as browser,
    ):
        page = browser.new_page(viewport={"width": 1200, "height": 1400}, locale="en-US")
        messages: list[tuple[float, int]] = []
        page.expose_function("noteMessage", lambda *message: messages.append(message))
        page.add_init_script(WATCH_MESSAGES)
        figures = measure(Notebook(page, server, "benchmark.ipynb"), messages, rounds)
    for name, figure, limit in figures:
        print(f"{name:<45}{figure:>8.2f}   limit {limit}{'   MISSED' * (figure > limit)}")
    sys.exit(any(figure > limit for _, figure, limit in figures))


if __name__ == "__main__":
    main()
