"""The cells that remember accesses, a page at a time, within a budget."""

from __future__ import annotations

import collections
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpuwidget.ptx.tracing.records import GRAIN_MASK, PAGE_BITS, UNTRACKED, Cell, Stamps

MAX_SHADOW_BYTES = 256 * 2**20
PAGE_BYTES = 1 << PAGE_BITS
CELL = np.dtype(Cell)
_CELL_WORDS = CELL.itemsize // 8

_KEPT_PAGES = 64
"""At each end of the first few allocations, so that their pictures stay whole."""
_KEPT_SHADOWS = 8


class History(NamedTuple):
    """For each of some bytes. A thread is its number in the grid, or -1 for none."""

    writer: NDArray[np.int64]
    reader: NDArray[np.int64]
    writes: NDArray[np.uint8]
    reads: NDArray[np.uint8]
    written_at: NDArray[np.int32]
    is_known: NDArray[np.bool_]


class Budget:
    """When it is spent, the oldest page of global memory is forgotten."""

    def __init__(self, stamps: Stamps, only: Mapping[int, Collection[int]] | None = None) -> None:
        """`only` has the pages to follow, by their shadow's number. None of those is forgotten."""
        self.stamps, self.only = stamps, only
        self.used_bytes = 0
        self.shadows = 0
        self.oldest_first: collections.deque[tuple[Shadow, int]] = collections.deque()

    def make_room(self, nbytes: int) -> bool:
        while self.used_bytes + nbytes > MAX_SHADOW_BYTES:
            if not self.oldest_first:
                return False
            shadow, page = self.oldest_first.popleft()
            shadow.forget(page)
        self.used_bytes += nbytes
        return True


class Shadow:
    """The cells of one allocation, or of one block's shared memory."""

    def __init__(self, nbytes: int, budget: Budget, is_shared: bool) -> None:
        self.table = np.zeros(nbytes // PAGE_BYTES + 1, np.uint64)
        self._nbytes, self._budget, self._is_shared = nbytes, budget, is_shared
        self._pages: dict[int, NDArray[Any]] = {}
        self._forgotten: set[int] = set()
        budget.shadows += not is_shared
        self._kept_pages = _KEPT_PAGES if budget.shadows <= _KEPT_SHADOWS else 0
        self.number = 0 if is_shared else budget.shadows
        self.broken: set[int] = set()
        """The pages on which some access could not be compared with all the earlier ones."""
        if budget.only is not None:
            self._kept_pages = len(self.table)
            self.table[:] = UNTRACKED
            self.table[
                [page for page in budget.only.get(self.number, ()) if page < len(self.table)]
            ] = 0

    @property
    def finest_grain(self) -> int:
        """The fewest bytes that any cell stands for."""
        return min((1 << self._grain(page) for page in self._pages), default=4)

    @property
    def coarsest_grain(self) -> int:
        return max((1 << self._grain(page) for page in self._pages), default=0)

    def provide(self, page: int, grain: int) -> None:
        """Give a page cells of ``2**grain`` bytes, by splitting those that it has, if any."""
        count = -(-min(PAGE_BYTES, self._nbytes - page * PAGE_BYTES) >> grain)
        coarse = self._pages.pop(page, None)
        if coarse is not None:
            self._budget.used_bytes -= coarse.nbytes
        if page in self._forgotten:
            self.broken.add(page)
        if not self._budget.make_room(count * CELL.itemsize):
            self.broken.add(page)
            self._forgotten.add(page)
            self.table[page] = UNTRACKED
            return
        if coarse is None:
            cells = np.zeros(count, CELL)
        else:
            cells = np.repeat(coarse, 1 << self._grain(page) - grain)[:count]
        self._pages[page], self.table[page] = cells, cells.ctypes.data | grain
        if not self._is_shared and self._kept_pages <= page < len(self.table) - self._kept_pages:
            self._budget.oldest_first.append((self, page))

    def forget(self, page: int) -> None:
        """A page that is forgotten twice is left alone from then on, or scattered access crawls."""
        if page in self._pages:
            self._budget.used_bytes -= self._pages.pop(page).nbytes
            self.table[page] = UNTRACKED if page in self._forgotten else 0
            self._forgotten.add(page)

    def cells_at(self, offsets: NDArray[np.int64]) -> tuple[NDArray[Any], NDArray[np.bool_]]:
        """Of bytes in ascending order, and whether each has all its accesses."""
        cells, is_known = np.zeros(len(offsets), CELL), np.ones(len(offsets), bool)
        words = cells.view(np.uint64).reshape(-1, _CELL_WORDS)
        pages, starts = np.unique(offsets >> PAGE_BITS, return_index=True)
        for page, start, end in zip(pages.tolist(), starts, [*starts[1:], None], strict=False):
            is_known[start:end] = page not in self._forgotten
            if page in self._pages:
                within = offsets[start:end] % PAGE_BYTES
                # NumPy copies records a field at a time, and rows of words at once.
                rows = self._pages[page].view(np.uint64).reshape(-1, _CELL_WORDS)
                words[start:end] = rows.take(within >> self._grain(page), axis=0)
        return cells, is_known

    def history(self, offsets: NDArray[np.int64], since: int = 1) -> History:
        """Of bytes in ascending order. Threads are given only for accesses from that time on."""
        cells, is_known = self.cells_at(offsets)
        written = np.maximum(cells["write"], cells["update"])
        shift, thread_of = self._budget.stamps.time_shift, self._budget.stamps.thread_of
        writer, reader = (
            np.where(stamps >> shift >= since, thread_of(stamps).astype(np.int64), -1)
            for stamps in (written, cells["read"])
        )
        written_at = (written >> shift).astype(np.int32)
        return History(writer, reader, cells["writes"], cells["reads"], written_at, is_known)

    def end_of_writes(self) -> int:
        """The offset after the last byte that was written, or may have been."""
        for page in sorted(self._pages.keys() | self._forgotten, reverse=True):
            if page in self._forgotten:
                return min((page + 1) * PAGE_BYTES, self._nbytes)
            if (written := np.flatnonzero(self._pages[page]["writes"])).size:
                return page * PAGE_BYTES + (int(written[-1]) + 1 << self._grain(page))
        return 0

    def _grain(self, page: int) -> int:
        return int(self.table[page]) & GRAIN_MASK
