"""Copy the lessons to a folder, and open JupyterLab there.

A file that is there already is never replaced. Delete one to get it afresh.
"""

from __future__ import annotations

import argparse
import importlib.util
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
_FOLDER = "gpuwidget-lessons"
_NAMES_A_PLACE = re.compile(r"--(\w+\.)?((root|notebook|preferred)[-_]dir|default_url)\b")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "gpuwidget lab [DIR] [--copy-only | JUPYTER OPTIONS]"
    # Only Jupyter knows which of its options take a value, so argparse must leave them all.
    parser.add_argument(
        "words",
        nargs=argparse.REMAINDER,
        metavar="DIR, OPTION",
        help=f"the folder is {_FOLDER} by default; --copy-only does not start JupyterLab; any "
        "other option, such as --port 9000, is passed on to it",
    )
    parser.prefix_chars = "\0"
    parser.set_defaults(print_help=parser.print_help)


def run(arguments: argparse.Namespace) -> int:
    if {"-h", "--help"} & {*arguments.words}:
        arguments.print_help()
        return 0
    folders, options = _split([w for w in arguments.words if w not in ("--copy-only", "--")])
    if len(folders) > 1:
        raise ValueError(f"The lessons go in one folder, not in {' and '.join(folders)}.")
    folder, lessons = Path(*folders or [_FOLDER]).expanduser(), _lessons()
    folder.mkdir(parents=True, exist_ok=True)
    copied = sum(_copy_if_absent(lesson, folder / lesson.name) for lesson in lessons)
    print(f"Notebooks in {folder}: {copied} copied, {len(lessons) - copied} left as they were.")
    print(f"Start with {lessons[0].name}.")
    if "--copy-only" not in arguments.words:
        _become_jupyterlab(folder.absolute() / lessons[0].name, options)
    return 0


def _split(words: list[str]) -> tuple[list[str], list[str]]:
    """The folders, and Jupyter's options with their values."""
    folders: list[str] = []
    options: list[str] = []
    for before, word in zip(["", *words], words, strict=False):
        (options if word.startswith("-") or _takes_a_value(before) else folders).append(word)
    return folders, options


def _takes_a_value(word: str) -> bool:
    if not word.startswith("-") or "=" in word:
        return False
    _require_jupyterlab()
    return word.lstrip("-") not in importlib.import_module("jupyterlab.labapp").LabApp.flags


def _require_jupyterlab() -> None:
    if importlib.util.find_spec("jupyterlab") is None:
        raise ValueError(
            "JupyterLab is not installed. Run `pip install jupyterlab`, or open the notebooks in "
            "another editor."
        )


def _become_jupyterlab(notebook: Path, options: list[str]) -> None:
    """Paths among the options stay relative to the current folder."""
    _require_jupyterlab()
    if not any(map(_NAMES_A_PLACE.match, options)):
        options = [*_opening_on(notebook), *options]
    sys.stdout.flush()
    # Containers often have no other user than root.
    command = [sys.executable, "-P", "-m", "jupyterlab", "--allow-root", *options, str(notebook)]
    if sys.platform == "win32":
        # There execv gives the prompt back at once, and splits a path at its spaces.
        signal.signal(signal.SIGINT, lambda *_: None)
        sys.exit(subprocess.call(command))
    os.execv(sys.executable, command)


def _opening_on(notebook: Path) -> list[str]:
    """Jupyter would refuse a notebook outside the folder that its own settings name."""
    return [
        f"--ServerApp.root_dir={notebook.parent}",
        "--FileContentsManager.preferred_dir=",
        # Where no browser opens, the user follows the address that Jupyter prints.
        f"--LabApp.default_url=/lab/tree/{notebook.name}",
    ]


def _lessons() -> list[Path]:
    """A wheel has them in the package, and a clone beside it."""
    packed = _PACKAGE / "lessons"
    return sorted((packed if packed.is_dir() else _PACKAGE.parent / "notebooks").glob("*.ipynb"))


def _copy_if_absent(source: Path, target: Path) -> bool:
    try:
        with target.open("xb") as copy:
            copy.write(source.read_bytes())
    except FileExistsError:
        return False
    return True
