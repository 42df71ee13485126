"""A source, with all else that decides what it compiles to."""

from __future__ import annotations

import io
import json
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from gpuwidget.compiler.choice import chosen_compiler
from gpuwidget.compiler.kept_headers import KeptHeaders
from gpuwidget.compiler.options import Options, shell_words, sort_options

SOURCE_NAME = "(source)"
"""What the compiler calls the source itself. No header has such a name."""
UNNAMED = "kernel.cu"
"""What messages call a source that came from no file."""

_FILE_NAME = re.compile(r"(?!//)[^\n;{}#]+\.cuh?", re.I)


@dataclass(frozen=True, eq=False)
class Source:
    text: str
    options: Options
    folder: Path
    """Where ``#include "name"`` looks first."""
    name: str = UNNAMED
    rewritten: str | None = None
    """Code to compile in place of the text, whose ``#line`` directives refer to the text."""
    headers: KeptHeaders = field(default_factory=KeptHeaders)
    compiler: str = field(default_factory=chosen_compiler)
    """All its builds use the one that was chosen when it was read."""

    @property
    def code(self) -> str:
        return self.text if self.rewritten is None else self.rewritten


def text_source(text: str, options: Iterable[str] = (), folder: Path | None = None) -> Source:
    here = _current_folder()
    return Source(text.removeprefix("\ufeff"), sort_options(options, here), folder or here)


def read_source(given: str | os.PathLike[str], options: str | Iterable[str] = ()) -> Source:
    """`given` is code, or the path of a file."""
    words = shell_words(options) if isinstance(options, str) else [*map(os.fspath, options)]
    if isinstance(given, str) and not _FILE_NAME.fullmatch(given):
        return text_source(given, words)
    if not isinstance(given, str | os.PathLike):
        raise TypeError(f"The source must be a str or a Path, not a {type(given).__name__}.")
    path = Path(given).absolute()
    data = path.read_bytes()
    sorted_options = sort_options(words, _current_folder())
    # Windows also saves text as UTF-16, which JSON's rule tells from UTF-8.
    with io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data), "replace") as text:
        return Source(text.read(), sorted_options, path.parent, path.name)


def _current_folder() -> Path:
    try:
        return Path.cwd()
    except FileNotFoundError:  # It was deleted, so it holds no header.
        return Path(os.devnull)
