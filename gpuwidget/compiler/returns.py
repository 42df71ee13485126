"""Mark the branches of a debug build that are ``return`` statements.

Threads that return are excused from later barriers, while those that an ``if`` sends past one are
not. Unoptimised PTX ends both with a branch, so the preprocessed source has to tell them apart.
"""

from __future__ import annotations

import itertools
import os
import re
from collections.abc import Iterable, Iterator
from operator import attrgetter
from pathlib import Path

from gpuwidget.assembly.locations import files_of
from gpuwidget.assembly.outline import CLANGS_MARK
from gpuwidget.compiler.expansion import Expansion, Token, in_ascii
from gpuwidget.compiler.sources import SOURCE_NAME

RETURN = "return"
"""The modifier that such a ``bra`` gets. The marked PTX is only for the virtual GPU."""
AFTER_DESTRUCTORS = "after_destructors"
"""Another for a kernel's own ``return``, if Clang sends it through code that others run too."""

_BODY = re.compile(r"^\{.*?^\}", re.M | re.S)
# Every return branches straight to one label, after which only the result is passed on.
_LAST_LABEL = re.compile(r"^(\$L__BB\w+):(?!.*^\$L__BB)", re.M | re.S)
_PLACE_OR_BRANCH = re.compile(r"\.loc\s+(\d+)\s+(\d+)|^\s*bra\.uni(?=\s+([\w$]+);)", re.M)
# Clang notes where to go on after the destructors, and 1 stands for the function's end.
_SETS_DESTINATION = re.compile(
    r"mov\.b32\s+(%r\d+), 1;\s+(?:mov\.\w+\s+%\w+, %\w+;\s+)*mov\.b32\s+%r\d+, \1;\s+"
    r"(?:mov\.\w+\s+%\w+, %\w+;\s+)*\.loc\s+(\d+)\s+(\d+)\s+\d+\s+bra\.uni(?=\s)"
)
_KERNEL = re.compile(r"\.entry\s[^{;]*^\{.*?^\}", re.M | re.S)


def mark_returns(debug_ptx: str, expansion: Expansion, folder: Path) -> str:
    """`folder` is what the files' names are relative to."""

    def name(spelling: str) -> str:
        is_source = spelling.endswith(SOURCE_NAME)
        return SOURCE_NAME if is_source else in_ascii(os.path.realpath(folder / spelling))

    numbers = {name(path): number for number, path in files_of(debug_ptx)}
    files = {file: numbers[name(file)] for file in expansion.files if name(file) in numbers}
    returns = {
        (files[file], str(line)) for file, line in _lines_of_returns(expansion.tokens(files))
    }

    def mark_body(body: re.Match[str]) -> str:
        end, place = _LAST_LABEL.search(body[0]), ("", "")

        def mark(found: re.Match[str]) -> str:
            nonlocal place
            if found[1]:
                place = found[1], found[2]
            is_return = end and found[3] == end[1] and place in returns
            return f"{found[0]}.{RETURN}" if is_return else found[0]

        return _PLACE_OR_BRANCH.sub(mark, body[0])

    def mark_cleanup(found: re.Match[str]) -> str:
        return found[0] + f".{AFTER_DESTRUCTORS}" * ((found[2], found[3]) in returns)

    marked = _BODY.sub(mark_body, debug_ptx)
    if CLANGS_MARK not in marked:
        return marked
    return _KERNEL.sub(lambda kernel: _SETS_DESTINATION.sub(mark_cleanup, kernel[0]), marked)


def _lines_of_returns(tokens: Iterable[Token]) -> Iterator[tuple[str, int]]:
    """From each `return` to its semicolon.

    The preprocessor joins the lines of a macro's call into one and leaves the others empty, so the
    empty lines on either side count too.
    """
    for file, group in itertools.groupby(tokens, attrgetter("file")):
        lines = [
            (line, [t.text for t in on])
            for line, on in itertools.groupby(group, attrgetter("line"))
        ]
        is_open = False
        for at, (line, words) in enumerate(lines):
            if is_open or "return" in words:
                first = lines[at - 1][0] + 1 if at else line
                after = lines[at + 1][0] if at + 1 < len(lines) else line
                yield from ((file, each) for each in {line, *range(first, after)})
            for word in words:
                is_open = word == "return" or (is_open and word != ";")
