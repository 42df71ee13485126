"""File descriptor 1, diverted so that what native code prints can be read.

It goes to a file rather than a pipe: code that fills a pipe while it holds the GIL would wait for
a reader that can never run.
"""

from __future__ import annotations

import codecs
import contextlib
import os
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TextIO

from gpuwidget.drivers.c_stdout import flush_c_stdout

_READ_BYTES = 2**20


def is_descriptor_1(stream: Any) -> bool:
    try:
        return bool(stream.fileno() == 1)
    except (AttributeError, OSError, ValueError):
        return False


def flush_python_stdout() -> None:
    """What Python printed earlier should come first. A closed stream is the user's business."""
    if is_descriptor_1(sys.stdout):
        with contextlib.suppress(OSError, RuntimeError):
            sys.stdout.flush()


def _make_sure_of_descriptor_1() -> None:
    """A process with no console has none, such as a notebook's kernel under pythonw."""
    try:
        os.fstat(1)
    except OSError:
        if (nowhere := os.open(os.devnull, os.O_WRONLY)) != 1:
            os.dup2(nowhere, 1)
            os.close(nowhere)


class DescriptorTap:
    """Python's own prints keep going where they went."""

    def __init__(self) -> None:
        flush_python_stdout()
        flush_c_stdout()
        _make_sure_of_descriptor_1()
        self.original = os.dup(1)
        with tempfile.NamedTemporaryFile(prefix="gpuwidget-", delete=False) as created:
            self._path = Path(created.name)
        with self._path.open("ab") as writer:
            os.dup2(writer.fileno(), 1)
        self._reader = self._path.open("rb", buffering=0)
        self._remove_file()
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._python_stdout = sys.stdout
        self._bypass: TextIO | None = None
        if is_descriptor_1(sys.stdout):
            encoding, errors = sys.stdout.encoding, sys.stdout.errors
            # It is left open, since a logging handler may have taken it for its own.
            sys.stdout = self._bypass = os.fdopen(os.dup(self.original), "w", 1, encoding, errors)

    def read(self) -> Iterator[str]:
        flush_c_stdout()
        while data := self._reader.read(_READ_BYTES):
            yield self._decoder.decode(data)
            if len(data) < _READ_BYTES:
                break

    def close(self) -> None:
        if self._bypass is not None:
            self._bypass.flush()
            if sys.stdout is self._bypass:
                sys.stdout = self._python_stdout
        os.dup2(self.original, 1)
        os.close(self.original)
        self._reader.close()
        self._remove_file()

    def _remove_file(self) -> None:
        """At once, so that a killed process leaves nothing; Windows allows it only at the end."""
        with contextlib.suppress(OSError):
            self._path.unlink()


def write_to_descriptor(descriptor: int, pieces: Iterable[str]) -> None:
    # As with C's printf, a closed or broken output is no reason to fail the computation.
    with contextlib.suppress(OSError), open(descriptor, "wb", closefd=False) as output:
        output.writelines(piece.encode(errors="replace") for piece in pieces)
