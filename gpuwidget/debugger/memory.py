"""All the memory that a block met, at any step.

Its pieces lie end to end, so that one 32-bit *offset* names a byte of any of them: first each
thread's local memory, then the zones. js/src/debugger/memory.ts reads the same tables.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpuwidget.assembly.syntax import align
from gpuwidget.ptx import LOCAL_LANE_BITS, LOCAL_WINDOW, WINDOW_BITS

OTHER_BLOCK = 0xFFFF
"""In place of a thread's number."""
WORD_BYTES = 4
_ALIGNMENT = 16


class Zone(NamedTuple):
    """An allocation, the block's shared memory, or the kernel's arguments."""

    start: int
    nbytes: int
    initial: NDArray[np.uint8] | None
    """What it held as the block began; None if it was unset."""
    offset: int = 0


class Writes(NamedTuple):
    """Those of one size, by offset and then by step. Wider ones are cut into words."""

    nbytes: int
    keys: NDArray[np.int64]
    values: NDArray[np.uint32]
    threads: NDArray[np.uint16]


def key_of(offsets: Any, steps: Any) -> Any:
    return offsets << 24 | steps


def split_key(keys: Any) -> tuple[Any, Any]:
    return keys >> 24, keys & (1 << 24) - 1


class Memory:
    def __init__(self, threads: int, local_bytes: int, zones: Iterable[Zone]) -> None:
        self.local_bytes, self.local_end = local_bytes, threads * local_bytes
        self.zones: list[Zone] = []
        end = self.local_end
        for zone in sorted(zones, key=lambda each: each.start):
            offset = align(end, _ALIGNMENT) + zone.start % _ALIGNMENT
            self.zones.append(zone._replace(offset=offset))
            end = offset + zone.nbytes
        self.writes: list[Writes] = []

    def offsets_of(self, addresses: NDArray[np.uint64], threads: Any = 0) -> NDArray[np.int64]:
        """-1 for an address that is in no memory."""
        signed = addresses.astype(np.int64)
        starts, sizes, offsets = np.array([(z.start, z.nbytes, z.offset) for z in self.zones]).T
        zone = np.maximum(np.searchsorted(starts, signed, "right") - 1, 0)
        within = signed - starts[zone]
        found = np.where((within >= 0) & (within < sizes[zone]), offsets[zone] + within, -1)
        within = signed & (1 << LOCAL_LANE_BITS) - 1
        is_local = signed >> WINDOW_BITS == LOCAL_WINDOW >> WINDOW_BITS
        own = np.asarray(threads, np.int64) * self.local_bytes + within
        return np.where(is_local & (within < self.local_bytes), own, found)

    def keep(
        self,
        offsets: NDArray[np.int64],
        sizes: NDArray[Any],
        steps: NDArray[np.int64],
        threads: NDArray[Any],
        data: NDArray[np.uint64],
    ) -> None:
        """The writes, in the order in which they were made."""
        words = np.ascontiguousarray(data).view(np.uint32)
        for nbytes in (1, 2, WORD_BYTES):
            counts = np.where(np.minimum(sizes, WORD_BYTES) == nbytes, sizes // nbytes, 0)
            rows, word = np.nonzero(np.arange(counts.max(initial=0)) < counts[:, None])
            keys = key_of(offsets[rows] + word * WORD_BYTES, steps[rows])
            order = np.argsort(keys, kind="stable")
            order = order[np.diff(keys[order], append=-1) != 0]
            if order.size:
                values = words[rows[order], word[order]] & (1 << 8 * nbytes) - 1
                writers = threads[rows[order]].astype(np.uint16)
                self.writes.append(Writes(nbytes, keys[order], values, writers))

    def read(
        self, offsets: NDArray[np.int64], nbytes: int, steps: Any, since: Any = 0
    ) -> tuple[NDArray[np.uint8], NDArray[np.bool_]]:
        """A row of bytes for each offset as its step left them, and which of those were set."""
        places = offsets[:, None] + np.arange(nbytes)
        data, is_set = np.zeros(places.shape, np.uint8), np.zeros(places.shape, bool)
        for zone in self.zones:
            if zone.initial is not None:
                inside = (places >= zone.offset) & (places < zone.offset + zone.nbytes)
                data[inside], is_set[inside] = zone.initial[places[inside] - zone.offset], True
        latest = np.broadcast_to(np.reshape(since, (-1, 1)), places.shape)
        for size, keys, values, _ in self.writes:
            rows = np.searchsorted(
                keys, key_of(places & -size, np.reshape(steps, (-1, 1))), "right"
            )
            starts, when = split_key(keys[rows - 1])
            counts = (rows > 0) & (starts == places & -size) & (when >= latest)
            byte = values[rows - 1] >> 8 * (places % size)
            data, latest = (
                np.where(counts, byte, data).astype(np.uint8),
                np.where(counts, when, latest),
            )
            is_set |= counts
        return data, is_set & (offsets >= 0)[:, None]

    def last_write(self, offset: int, nbytes: int) -> tuple[int, int] | None:
        """The step and the thread, among the block's own."""
        found = []
        for size, keys, _, threads in self.writes:
            rows = slice(
                *np.searchsorted(keys, key_of(np.array([offset & -size, offset + nbytes]), 0))
            )
            pairs = zip(split_key(keys[rows])[1].tolist(), threads[rows].tolist(), strict=True)
            found += [pair for pair in pairs if pair[1] != OTHER_BLOCK]
        return max(found, default=None)
