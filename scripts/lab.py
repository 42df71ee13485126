"""A private JupyterLab, and a notebook in it, for the browser tests and the screenshots."""

import contextlib
import json
import os
import secrets
import subprocess
import sys
import textwrap
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import nbformat
from playwright.sync_api import Locator, Page

TIMEOUT_S = 90

_SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    # By default, cells that are out of sight are not in the page.
    "notebook-extension/tracker": {"windowingMode": "none"},
}

# A widget holds a change back until the kernel has answered its last one, and a cell can overtake
# it. A person is never that quick, so a cell waits here until all have been answered.
_FOLLOW_WIDGET_MESSAGES = """
window.unanswered = new Set();
const {kernel} = notebook.sessionContext.session;
if (kernel !== window.followedKernel) {
    window.followedKernel = kernel;
    kernel.anyMessage.connect((_, {msg, direction}) => {
        if (direction === "send" && msg.header.msg_type === "comm_msg") {
            unanswered.add(msg.header.msg_id);
            // A closed widget's message may never be answered.
            setTimeout(() => unanswered.delete(msg.header.msg_id), 5000);
        } else if (msg.content.execution_state === "idle") {
            // Not at once: the widget sends what it held back as it handles this message.
            setTimeout(() => unanswered.delete(msg.parent_header.msg_id));
        }
    });
}
"""


@dataclass(frozen=True)
class Server:
    url: str
    token: str
    root: Path


@contextlib.contextmanager
def run_server(home: Path, environment: dict[str, str]) -> Iterator[Server]:
    """JupyterLab on a free loopback port, with its notebooks and settings under `home`."""
    root = home / "notebooks"
    root.mkdir()
    for plugin, settings in _SETTINGS.items():
        path = home / "config/lab/user-settings/@jupyterlab" / f"{plugin}.jupyterlab-settings"
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps(settings))
    # The debugger logs errors of its own when a kernel restarts.
    (home / "config/labconfig").mkdir()
    disabled = {"disabledExtensions": {"@jupyterlab/debugger-extension": True}}
    (home / "config/labconfig/page_config.json").write_text(json.dumps(disabled))
    token = secrets.token_hex()
    private = {
        "JUPYTER_TOKEN": token,
        "JUPYTER_CONFIG_DIR": str(home / "config"),
        "JUPYTER_DATA_DIR": str(home / "data"),
        "JUPYTER_RUNTIME_DIR": str(home / "runtime"),
        "IPYTHONDIR": str(home / "ipython"),
    }
    command = [
        *(sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root"),
        *("--ip=127.0.0.1", "--port=0", f"--ServerApp.root_dir={root}"),
        "--LabApp.expose_app_in_browser=True",
        "--JupyterNotebookApp.expose_app_in_browser=True",
        "--LabApp.extension_manager=readonly",
    ]
    log = home / "jupyter.log"
    with log.open("w") as output:
        process = subprocess.Popen(
            command, env=os.environ | environment | private, stdout=output, stderr=output
        )
    try:
        deadline = time.monotonic() + TIMEOUT_S
        while not (started := list(home.glob("runtime/jpserver-*-open.html"))):
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"JupyterLab did not start:\n{log.read_text()}")
            time.sleep(0.1)
        info = started[0].with_name(started[0].name.replace("-open.html", ".json"))
        yield Server(json.loads(info.read_text())["url"], token, root)
    finally:
        process.terminate()
        process.wait()


class Notebook:
    """A notebook that is open in a page, with its kernel ready."""

    def __init__(self, page: Page, server: Server, name: str, in_lab: bool = True) -> None:
        """Open `name` in the server's folder, creating it if need be, in Lab or in Notebook 7."""
        self.page = page
        self.path = server.root / name
        if not self.path.exists():
            kernelspec = {"name": "python3", "display_name": "Python 3"}
            nbformat.write(nbformat.v4.new_notebook(metadata={"kernelspec": kernelspec}), self.path)
        page.set_default_timeout(TIMEOUT_S * 1000)
        route = f"lab/workspaces/{secrets.token_hex(4)}/tree" if in_lab else "notebooks"
        page.goto(f"{server.url}{route}/{name}?token={server.token}")
        self.wait_for_kernel()
        page.evaluate("jupyterapp.shell.collapseLeft()")

    @property
    def cells(self) -> Locator:
        return self.page.locator(".jp-Notebook .jp-Cell")

    @property
    def panel(self) -> "Panel":
        return Panel(self.page.locator(".gw-panel"))

    def start(self, code: str) -> Locator:
        """Add a cell at the end and start it."""
        index = self._evaluate(
            """notebook.model.sharedModel.addCell({cell_type: "code", source: argument});
            return notebook.model.cells.length - 1""",
            textwrap.dedent(code).strip(),
        )
        self._start_cell(index)
        return self.cells.nth(index)

    def finish(self) -> None:
        """Wait for the cell that was started last."""
        self.page.wait_for_function("window.cellFinished")

    def run(self, code: str) -> str:
        """Add a cell at the end, run it and return its text output. It must not raise."""
        self.start(code)
        self.finish()
        outputs = self._evaluate("return notebook.model.toJSON().cells.at(-1).outputs")
        for output in outputs:
            if output["output_type"] == "error":
                raise RuntimeError("\n".join(output["traceback"]))
        texts = (output.get("text") or output["data"]["text/plain"] for output in outputs)
        return "".join(texts).strip()

    def run_again(self, index: int) -> None:
        self._start_cell(index)
        self.finish()

    def command(self, name: str, **arguments: object) -> None:
        self._evaluate("await jupyterapp.commands.execute(...argument)", [name, arguments])

    def set_theme(self, theme: str) -> None:
        self.command("apputils:change-theme", theme=f"JupyterLab {theme.title()}")
        self.page.locator(f".gw-panel[data-theme={theme}]").first.wait_for()
        self.page.locator("#jupyterlab-splash").wait_for(state="detached")

    def save(self) -> None:
        self._evaluate("await notebook.context.save()")

    def reload(self) -> None:
        self.save()
        self.page.reload()
        self.wait_for_kernel()

    def clear(self) -> None:
        """Leave one empty cell, and stop whatever is running."""
        self._evaluate(
            """const {kernel} = notebook.sessionContext.session;
            if (window.cellFinished === false) await kernel.interrupt();
            const {sharedModel} = notebook.model;
            sharedModel.insertCell(0, {cell_type: "code"});
            sharedModel.deleteCellRange(1, sharedModel.cells.length)"""
        )

    def restart_kernel(self) -> None:
        self._evaluate("await notebook.sessionContext.restartKernel()")
        self.wait_for_kernel()

    def _start_cell(self, index: int) -> None:
        self.page.wait_for_function("window.cellFinished === false || unanswered.size === 0")
        self._evaluate(
            """window.cellFinished = false;
            notebook.content.activeCellIndex = argument;
            jupyterapp.commands.execute("notebook:run-cell").then(() => { cellFinished = true })""",
            index,
        )

    def _evaluate(self, body: str, argument: object = None):
        notebook = "const notebook = jupyterapp.shell.currentWidget"
        return self.page.evaluate(f"async (argument) => {{ {notebook}; {body} }}", argument)

    def wait_for_kernel(self) -> None:
        kernel = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel"
        self.page.wait_for_function(f"{kernel}?.status === 'idle'")
        self._evaluate(_FOLLOW_WIDGET_MESSAGES)
        self.page.locator("#jupyterlab-splash").wait_for(state="detached")


class Panel:
    """The controls of a panel in the page, found as a user would find them."""

    def __init__(self, root: Locator) -> None:
        self.root = root
        self.heatmap = root.get_by_role("application")
        self.values = root.locator(".gw-values span")
        self.readout = root.locator(".gw-readout")
        self.position = root.locator(".gw-position")
        self.names = root.get_by_role("navigation").locator(".gw-name")
        self.timeline = root.locator(".gw-track-plot")
        self.nodes = root.locator(".gw-node")

    def open_tab(self, title: str) -> None:
        self.root.get_by_role("tab", name=title).click()

    def choose(self, name: str) -> None:
        self.names.get_by_text(name, exact=True).click()

    def press(self, button: str) -> None:
        self.root.get_by_role("button", name=button, exact=True).click()

    def enter(self, box: str, text: str) -> None:
        self.root.get_by_role("textbox", name=box).fill(text)
        self.root.get_by_role("textbox", name=box).press("Enter")

    def go_to_replay(self, replay: int) -> None:
        self.enter("Go to a replay", f"{replay:,}")

    def rows(self, table: str) -> Locator:
        """Without the headings."""
        rows = self.root.get_by_role("table", name=table).get_by_role("row")
        return rows.filter(has=self.root.page.get_by_role("cell"))

    def figure(self, label: str) -> Locator:
        figures = self.root.locator(".gw-figures > div")
        return figures.filter(has=self.root.page.get_by_text(label, exact=True)).locator(
            ".gw-figure"
        )

    def slide(self, slider: str, value: int) -> None:
        self.root.get_by_role("slider", name=slider).fill(str(value))


class Debugger:
    """The parts of a debugger in the page."""

    def __init__(self, root: Locator) -> None:
        self.root = root
        self.story = root.locator(".gw-story")
        self.line = root.get_by_role("region", name="Source").locator("[aria-current=true]")

    def press(self, button: str, times: int = 1) -> None:
        for _ in range(times):
            self.root.get_by_role("button", name=button, exact=True).click()

    def keys(self, *keys: str) -> None:
        for key in keys:
            self.root.press(key)

    def choose_block(self, text: str) -> None:
        self.root.get_by_role("textbox", name="block").fill(text)
        self.press("Record")

    def row(self, thread: int) -> Locator:
        return self.root.locator(f"[data-thread='{thread}']")

    def value(self, variable: str, thread: int) -> Locator:
        return self.row(thread).locator(f"[data-variable='{variable}']")

    def element(self, array: str, index: int) -> Locator:
        card = self.root.get_by_role("region", name=array, exact=True)
        return card.locator(f"[data-index='{index}']")
