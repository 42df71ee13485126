"""What a preprocessor made of a source: the files that it read, and the tokens that it left."""

from __future__ import annotations

import contextlib
import functools
import os
import re
from collections.abc import Container, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from gpuwidget.compiler.sources import SOURCE_NAME

_MARKER = re.compile(r'^#(?:line)? (\d+)(?: "(.*)".*)?\n', re.M)
_TOKEN = re.compile(
    r"""(?P<gap>\s*)(?P<text>
        __attribute__\(\((?P<space>global|device|host|shared|constant|managed)\)\)
        | (?:u8|[uUL])?R"(?P<fence>[^\s()\\]{0,16})\((?s:.*?)\)(?P=fence)"
        | "(?:\\.|[^"\\\n])*" | '(?:\\.|[^'\\\n])*'
        | \d(?:'?\w)* | [\w$]+ | \#.* | \S
    )""",
    re.X,
)


class Token(NamedTuple):
    text: str
    """A whole ``#pragma`` is one token, and CUDA's attributes are spelt as in ``__global__``."""
    file: str
    line: int
    gap: str = " "


class Expansion:
    """Comments, macros and the branches of ``#if`` that were not taken are gone from the text."""

    def __init__(self, text: str, log: str = "") -> None:
        self.text, self.log = text, log

    @functools.cached_property
    def files(self) -> list[str]:
        """As the preprocessor spells them, which `find_file` undoes."""
        return list(dict.fromkeys(file for _, file in _MARKER.findall(self.text) if file))

    def tokens(self, files: Container[str]) -> Iterator[Token]:
        file, pieces = "", _MARKER.split(self.text)
        for first, named, text in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
            file, line = named or file, int(first)
            for token in _TOKEN.finditer(text.rstrip() if file in files else ""):
                line += token["gap"].count("\n")
                spelling = f"__{token['space']}__" if token["space"] else token["text"]
                gap = token["gap"].rpartition("\n")[2] or " " * bool(token["space"])
                yield Token(spelling, file, line, gap)
                line += spelling.count("\n")


def render(tokens: Iterable[Token], file: str | None = None) -> str:
    """Code again, with each token on its old line. `file` takes the place of the tokens' own."""
    pieces, place = [], ("", 0)
    for token in tokens:
        if (token.file, token.line) != place:
            place = token.file, token.line
            pieces.append(f'\n#line {token.line} "{file or token.file}"\n')
        pieces.append(token.gap + token.text)
    return "".join(pieces) + "\n"


def in_ascii(path: str | Path) -> str:
    """NVIDIA's compilers write other bytes in octal: after a backslash in PTX, else without one."""
    spelt = (chr(byte) if byte < 128 else f"{byte:o}" for byte in os.fsencode(path))
    return "".join(spelt).replace("\\", "")


def find_file(spelling: str) -> Path | None:
    """The file that a line marker names; None for the source itself and for built-in headers."""
    path = Path(_unescaped(spelling))
    if spelling == SOURCE_NAME or not path.is_absolute():
        return None
    found = _find(path)
    return found if os.path.isfile(found) else None  # noqa: PTH113 (a name may be too long)


def _unescaped(spelling: str) -> str:
    """Clang writes other bytes in octal, after a backslash that Windows would take to part them."""

    def byte(escape: re.Match[bytes]) -> bytes:
        return escape[1] or bytes([int(escape[2], 8)])

    data = re.sub(rb'\\(?:([\\"])|([23][0-7]{2}))', byte, spelling.encode(errors="surrogateescape"))
    return data.decode(errors="surrogateescape")


def _find(path: Path) -> Path:
    if os.path.exists(path) or path == path.parent:  # noqa: PTH110
        return path
    folder = _find(path.parent)
    with contextlib.suppress(OSError):
        for entry in folder.iterdir():
            if in_ascii(entry.name) == in_ascii(path.name):
                return entry
    return folder / path.name
