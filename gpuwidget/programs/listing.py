"""A program's own source files, end to end, so that one number names a line in any of them.

The PTX engine knows a line by one number, so it is given PTX whose lines refer to the listing.
"""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from gpuwidget.assembly.locations import files_of, join_files
from gpuwidget.compiler import SOURCE_NAME
from gpuwidget.compiler.expansion import in_ascii
from gpuwidget.compiler.options import Options
from gpuwidget.compiler.source_lines import SourceLines

_LISTING_FILE = 60_000


class File(NamedTuple):
    path: str
    """Absolute, as it was during the build."""
    name: str
    lines: list[str]


@dataclass(frozen=True)
class Listing:
    files: list[File]
    is_out_of_sight: bool = False
    options: Options | None = None
    """Those with which the debugger can build its kernels again."""

    @property
    def source(self) -> SourceLines:
        files = [(file.name, file.lines) for file in self.files]
        return SourceLines(files or [("", [])], self.is_out_of_sight, self.options)

    def number(self, path: str, line: int) -> int | None:
        """The place in the listing of a file's line; None if the file is not the user's."""
        resolved, before = in_ascii(Path(path).resolve()), 0
        for file in self.files:
            if in_ascii(file.path) == resolved:
                return before + line
            before += len(file.lines)
        return None

    def renumber(self, ptx: str) -> str:
        """PTX whose locations in the user's files are in the listing instead."""
        starts = {number: self.number(path, 0) for number, path in files_of(ptx)}
        return join_files(ptx, starts, _LISTING_FILE, SOURCE_NAME)
