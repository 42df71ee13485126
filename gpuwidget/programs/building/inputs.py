"""The files that a build depends on, so that the cache notices when one changes."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TypeAlias

from gpuwidget.compiler.headers import OWN_FOLDER

Digests: TypeAlias = dict[str, bytes | None]
"""By path. None is for a file that is absent."""

_TARGET = re.compile(r".*?: ", re.S)
_DEPENDENCY = re.compile(r"(?:\\.|[^\s\\])+")
_MAY_NAME_A_HEADER = re.compile(r".*(?:include|define).*")
_QUOTED = re.compile(r'(?=["<]([^"<>]+)[">])')


def digest(path: str | Path) -> bytes | None:
    try:
        return hashlib.sha256(Path(path).read_bytes()).digest()
    except (OSError, ValueError):
        return None


def digests(paths: Iterable[Path]) -> Digests:
    return {str(path): digest(path) for path in paths}


def recipe() -> list[bytes | None]:
    """A cached build is only as good as the code that made it."""
    folders = Path(__file__).parents[1], Path(__file__).parent, OWN_FOLDER.parent
    return [digest(path) for folder in folders for path in sorted(folder.glob("*.*"))]


def are_unchanged(inputs: Digests) -> bool:
    return all(digest(path) == was for path, was in inputs.items())


def read_rule(rule: Path) -> list[Path]:
    """The files in the makefile rule that a compiler's -M wrote."""
    text = rule.read_text("utf-8", "surrogateescape")
    text = _TARGET.sub("", text, 1)
    return [
        Path(re.sub(r"\\([ #:])", r"\1", name)).absolute() for name in _DEPENDENCY.findall(text)
    ]


def absent_headers(texts: Iterable[str], folders: Iterable[Path]) -> Digests:
    """The compiler does not say where it looked in vain, but a header put there would count.

    This takes every name that might be a header's. One too many costs nothing until it exists.
    """
    lines = (line for text in texts for line in _MAY_NAME_A_HEADER.findall(text))
    names = {name for line in lines for name in _QUOTED.findall(line)}
    places = {str(folder / name) for folder in folders for name in names}
    return {place: None for place in places if not os.path.lexists(place)}
