"""The summaries that one watch has given in one run."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuwidget.tensordebug.spill import Extent, Spill, lock

SUMMARY = np.dtype(
    [
        ("replay", "<i8"),
        *((name, "<f8") for name in ("time", "min", "max", "mean", "norm")),
        *((name, "<i8") for name in ("nans", "infs", "zeros")),
    ]
)
"""Outside a graph, `replay` is 0. With no finite value, `min`, `max` and `mean` are NaN."""

CHUNK_ROWS = 1024
_CHUNK_BYTES = CHUNK_ROWS * SUMMARY.itemsize


@dataclass(frozen=True)
class Subject:
    """What is watched or printed, and where. What is not known is None.

    Attributes
    ----------
    name : str or None
        The name of the print or the watch.
    device : str or None
        Such as ``"cuda:0"``.
    dtype : str
        The name of the tensor's dtype.
    shape : tuple of int
        The tensor's shape.
    graph : int or None
        As in ``CUDAGraph.number``.
    node : int or None
        The position in that graph of the node that wrote it, or else of the watch itself.
    kernel : str or None
        That node's kernel.
    argument : str or None
        The name of the parameter that the kernel wrote to.
    file : str or None
        The Python file with that kernel's launch, or else with the print or the watch.
    line : int or None
        The line in that file.
    place : str or None
        `file` and `line` as the user knows them, such as ``Cell In[3], line 4``.
    """

    name: str | None
    device: str | None
    dtype: str
    shape: tuple[int, ...]
    graph: int | None = None
    node: int | None = None
    kernel: str | None = None
    argument: str | None = None
    file: str | None = None
    line: int | None = None
    place: str | None = None


class Series:
    """Rows of `SUMMARY`, oldest first. Only the last few are in memory, unless the disk is full.

    `chunks` are those that it starts with, of `CHUNK_ROWS` rows each.
    """

    def __init__(
        self, subject: Subject, run: int, spill: Spill, chunks: Iterable[Extent] = ()
    ) -> None:
        self.subject = subject
        self.run = run
        self.known_cases: set[bool] = set()
        """For each case that it has had, whether that was severe."""
        self.began_masked = False
        self.first_masked = 0
        """The replay at which minus infinity came, unless it was there from the first."""
        self.began_bad = False
        """Whether its first summary has a NaN or a positive infinity, which masks seldom do."""
        self._spill = spill
        self._chunks = list(chunks)
        self._tail = bytearray()

    def __len__(self) -> int:
        with lock:
            return len(self._chunks) * CHUNK_ROWS + len(self._tail) // SUMMARY.itemsize

    def append(self, rows: NDArray[Any]) -> None:
        with lock:
            self._tail += rows.tobytes()
            while len(self._tail) >= _CHUNK_BYTES and (
                chunk := self._spill.write([bytes(self._tail[:_CHUNK_BYTES])])
            ):
                # Ctrl-C can strike after any call, so there is none between these two.
                self._chunks += (chunk,)
                del self._tail[:_CHUNK_BYTES]

    def read(self, start: int = 0, stop: int | None = None) -> NDArray[Any]:
        """The rows at those positions, counted from 0."""
        with lock:
            start, stop, _ = slice(start, stop).indices(len(self))
            chunks = self._chunks[start // CHUNK_ROWS : -(-stop // CHUNK_ROWS)]
            stored = len(self._chunks) * CHUNK_ROWS
            first, last = (max(end - stored, 0) * SUMMARY.itemsize for end in (start, stop))
            tail = self._tail[first:last]
        data = bytearray()
        for chunk in chunks:
            data += chunk.read().data
        data += tail
        skipped = start % CHUNK_ROWS if chunks else 0
        return np.frombuffer(data, SUMMARY)[skipped:][: max(stop - start, 0)]
