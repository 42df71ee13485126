"""Follow a guide of the docs as its reader would, in a new notebook, and check what it shows.

A guide's fenced blocks are its steps:

- After a sentence that ends with "as `NAME`:", a block is a file to save.
- A `python`, `ipython` or `cuda` block is a cell, and so is a `py` block, which needs PyTorch.
  A `text` block after it is its output.
- A `console` block has commands, each after "$ ", and their output.
- An `sh` block installs or starts something, and is not run.

In an output, "..." stands for any text.
"""

import doctest
import os
import re
import sysconfig
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from traitlets.config import Config

DOCS = Path(__file__).parents[1] / "docs"
GUIDES = [DOCS / "start.md", *sorted(DOCS.glob("how-to/*.md"))]

_BLOCK = re.compile(r"(?:as\s`([^`\n]+)`:\n\n)?^```(\w+)\n(.*?)^```", re.S | re.M)
_LOOSELY = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


@dataclass
class Step:
    cell: str
    output: str | None = None


def needs_pytorch(page: Path) -> bool:
    return "```py\n" in page.read_text("utf-8")


def exporting_guide(name: str) -> Path:
    """The guide whose steps write the page `name`.html."""
    (guide,) = (page for page in GUIDES if f'export_html("{name}.html")' in page.read_text("utf-8"))
    return guide


def follow(page: Path, folder: Path) -> None:
    """Take the page's steps in `folder`. Raise if one fails, or shows what the page does not."""
    steps = _read_steps(page)
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(s.cell) for s in steps])
    settings = {
        "GPUWIDGET_BACKEND": "virtual",
        "GPUWIDGET_VIRTUAL_DEVICES": "1",
        "PATH": os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()]),
    }
    with tempfile.TemporaryDirectory() as sockets:
        # Over files, so that building the site opens no port.
        config = Config(KernelManager={"transport": "ipc", "ip": f"{sockets}/kernel"})
        NotebookClient(notebook, config=config).execute(cwd=folder, env=os.environ | settings)
    differences = [
        f"{step.cell}\nThe page has:\n{step.output}\nBut it showed:\n{shown}"
        for step, shown in zip(steps, map(_text_of, notebook.cells), strict=True)
        if step.output is not None
        and not doctest.OutputChecker().check_output(step.output, shown, _LOOSELY)
    ]
    if differences:
        raise ValueError("\n\n".join([f"{page.name} is out of date.", *differences]))


def _read_steps(page: Path) -> list[Step]:
    steps = []
    for name, language, body in _BLOCK.findall(page.read_text("utf-8")):
        if name:
            steps.append(Step(f"%%writefile {name}\n{body}"))
        elif language in ("python", "ipython", "cuda", "py"):
            steps.append(Step(body))
        elif language == "text":
            steps[-1].output = body
        elif language == "console":
            steps.extend(_commands(body))
        elif language != "sh":
            raise ValueError(f"{page.name} has a {language} block, which is no kind of step.")
    return steps


def _commands(session: str) -> Iterator[Step]:
    for entry in re.split(r"^\$ ", session, flags=re.M)[1:]:
        command, _, output = entry.partition("\n")
        yield Step(f"%%bash --no-raise-error\nexec 2>&1\n{command}", output)


def _text_of(cell: nbformat.NotebookNode) -> str:
    return "".join(
        output.text if "text" in output else output.data.get("text/plain", "") + "\n"
        for output in cell.outputs
    )
