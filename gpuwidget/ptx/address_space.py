"""Device pointers, and the table through which kernels check and translate them.

A pointer's high bits are its allocation's number. Within that number's window the allocation
starts at a scattered offset, so an index that is far enough to reach another window, or a stale
pointer whose number has been reused, still misses.
"""

from __future__ import annotations

import bisect
import collections
import contextlib
import ctypes
import mmap
import threading
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpuwidget.errors import OutOfMemoryError
from gpuwidget.memory_order import fence
from gpuwidget.ptx.heap import Heap
from gpuwidget.ptx.textures import Textures

WINDOW_BITS = 42
NUMBERS = 1 << (63 - WINDOW_BITS)
ENTRY_WORDS = 4
"""An entry is the first pointer, the size (0 once freed), the host address and a history word."""

HOST_LIMIT = 64 << WINDOW_BITS
"""Pointers below this are the host's own addresses."""

# Generic addresses of the other state spaces lie in the middle of windows of their own.
SHARED_WINDOW, LOCAL_WINDOW, PARAMETER_WINDOW, FUNCTION_WINDOW = (
    (number << WINDOW_BITS) + (1 << (WINDOW_BITS - 1)) for number in range(64, 68)
)
LOCAL_LANE_BITS = 32
"""Each lane's generic local addresses are its own."""

DEFAULT_STACK_LIMIT = 1024
MAX_MAPPINGS = 1 << 20
MAX_HOST_RANGES = 1 << 16
_MOST_REMARKS = 100
_FIRST_NUMBER = 128
_QUARANTINE = 1 << 14
_FREED = 1 << 63  # In the history word, beside the size that the allocation had.
_IN_WINDOW = (1 << WINDOW_BITS) - 1
_SCATTER_STEP = 0x9E3779B1 << 8
_SCATTER_RANGE = 1 << (WINDOW_BITS - 2)


class Allocation(NamedTuple):
    pointer: int
    nbytes: int
    host_address: int
    is_freed: bool = False


class Constant(NamedTuple):
    name: str
    memory: NDArray[np.uint8]


def private_space(pointer: int) -> str | None:
    """The name of the memory that it points into, if no other grid can reach that."""
    for name, window in ("shared", SHARED_WINDOW), ("local", LOCAL_WINDOW):
        if pointer >> WINDOW_BITS == window >> WINDOW_BITS:
            return name
    return None


def reserve(nbytes: int) -> tuple[mmap.mmap, int]:
    """Zeroed pages that cost nothing until they are touched, and their address."""
    pages = mmap.mmap(-1, nbytes, access=mmap.ACCESS_COPY)
    return pages, ctypes.addressof(ctypes.c_char.from_buffer(pages))


class AddressSpace:
    """The memory that kernels may reach. Safe to use from any thread."""

    def __init__(self) -> None:
        self._lock = threading.RLock()  # A finalizer may unmap in the middle of a map.
        table, self.table_address = reserve(NUMBERS * ENTRY_WORDS * 8)
        self._table = memoryview(table).cast("Q")
        self._unused = iter(range(_FIRST_NUMBER, _FIRST_NUMBER + MAX_MAPPINGS + _QUARANTINE))
        self._highest = 0
        self._freed: collections.deque[int] = collections.deque()
        self._scatter = 0
        self._wholes: dict[int, int] = {}
        """By the start of each narrowed window, that of the allocation which it is a part of."""
        self._parts: dict[int, set[int]] = {}
        """The other way round."""

        # The count of slots ever used, then a start, a size and the bytes' own address in each.
        ranges, self.host_ranges_address = reserve((1 + 3 * MAX_HOST_RANGES) * 8)
        self._host_ranges = memoryview(ranges).cast("Q")
        self._host_slots: list[tuple[int, int]] = []
        self._free_host_slots: list[int] = []
        self.heap = Heap(self.map, self.unmap)
        self.textures = Textures()
        self.stack_limit = DEFAULT_STACK_LIMIT
        """The bytes that a thread's stack would have on a card."""
        self.exposed_constants: dict[int, Constant] = {}
        """By their pointers, the constant variables whose address a kernel takes."""
        self.remarks: dict[str, None] = {}
        """What would go wrong on a card and does not here, until the user is told."""

    def remark(self, message: str) -> None:
        if len(self.remarks) < _MOST_REMARKS:
            self.remarks[message] = None

    def map(self, host_address: int, nbytes: int, alignment: int = 1) -> int:
        """A new device pointer to exactly these bytes."""
        if not 0 <= nbytes <= _SCATTER_RANGE:
            raise OutOfMemoryError(
                f"An allocation of {nbytes} bytes is outside the virtual GPU's range of 0 to "
                f"{_SCATTER_RANGE} bytes."
            )
        with self._lock:
            self._scatter = (self._scatter + _SCATTER_STEP) % _SCATTER_RANGE
            offset = _SCATTER_RANGE + self._scatter - self._scatter % alignment
            return self._open(offset, host_address, nbytes)

    def narrow(self, pointer: int, nbytes: int) -> int:
        """A pointer to a part of an allocation, with that part's bounds. It goes with the whole.

        Only its number differs, so a word that merely looked like a pointer keeps its low half.
        """
        with self._lock:
            whole, address = self.nearest(pointer), self.resolve(pointer, nbytes)
            if whole is None or address is None:
                raise KeyError(f"The {nbytes} bytes at {pointer:#x} are not in a live allocation.")
            part = self._open(pointer & _IN_WINDOW, address, nbytes)
            self._wholes[part] = whole.pointer
            self._parts.setdefault(whole.pointer, set()).add(part)
        return part

    def widen(self, pointer: int) -> int:
        """What a pointer was before `narrow`. Any other stays as it is."""
        found = self.nearest(pointer) if self._wholes else None
        whole = found and self._wholes.get(found.pointer)
        return whole & ~_IN_WINDOW | pointer & _IN_WINDOW if whole else pointer

    def unmap_narrowed(self, part: int) -> None:
        """Unless it has gone with the whole."""
        with self._lock:
            if whole := self._wholes.pop(part, 0):
                self._parts.get(whole, set()).discard(part)
                self.unmap(part)

    def _open(self, offset: int, host_address: int, nbytes: int) -> int:
        number = self._freed.popleft() if len(self._freed) > _QUARANTINE else next(self._unused, 0)
        if not number:
            raise OutOfMemoryError(
                f"The virtual GPU holds at most {MAX_MAPPINGS} allocations at once. "
                "Free some, or use fewer and larger ones."
            )
        self._enter(pointer := (number << WINDOW_BITS) + offset, host_address, nbytes)
        return pointer

    def _enter(self, pointer: int, host_address: int, nbytes: int) -> None:
        number = pointer >> WINDOW_BITS
        table, entry = self._table, number * ENTRY_WORDS
        table[entry] = pointer
        table[entry + 2] = host_address
        table[entry + 1] = table[entry + 3] = nbytes
        self._highest = max(self._highest, number)

    def adopt(self, allocation: Allocation) -> None:
        """Give it the pointer that it had in another space. Call this before any `map`."""
        self._enter(allocation.pointer, allocation.host_address, allocation.nbytes)
        self._unused = iter(range(self._highest + 1, NUMBERS))
        if allocation.is_freed:
            self.unmap(allocation.pointer)

    def unchanged(self) -> contextlib.AbstractContextManager[object]:
        """Other threads wait to map or unmap."""
        return self._lock

    def allocations(self) -> list[Allocation]:
        """With the host's ranges, and with those that were freed lately."""
        with self._lock:
            numbers = range(_FIRST_NUMBER, self._highest + 1)
            starts = [*(n << WINDOW_BITS for n in numbers), *(at for at, _ in self._host_slots)]
            return [*filter(None, map(self.nearest, starts))]

    def resize(self, pointer: int, nbytes: int) -> None:
        """Within the bytes that it was mapped with."""
        entry = (pointer >> WINDOW_BITS) * ENTRY_WORDS
        self._table[entry + 1] = self._table[entry + 3] = nbytes

    def unmap(self, pointer: int) -> None:
        number = (pointer >> WINDOW_BITS) % NUMBERS
        table, entry = self._table, number * ENTRY_WORDS
        with self._lock:
            if not pointer or table[entry] != pointer or table[entry + 3] & _FREED:
                raise KeyError(f"{pointer:#x} is not the start of a live allocation.")
            table[entry + 1] = 0
            table[entry + 3] |= _FREED
            self._freed.append(number)
            self.exposed_constants.pop(pointer, None)
            for part in self._parts.pop(pointer, ()):
                self.unmap_narrowed(part)

    def map_host(self, host_address: int, nbytes: int, alias: int = 0) -> None:
        """Let kernels reach these bytes by their own address, but really at `alias` if given."""
        with self._lock:
            if self._free_host_slots:
                slot = self._free_host_slots.pop()
            elif self._host_ranges[0] < MAX_HOST_RANGES:
                slot = 1 + 3 * self._host_ranges[0]
                self._host_ranges[0] += 1
            else:
                raise OutOfMemoryError(
                    f"The virtual GPU holds at most {MAX_HOST_RANGES} pinned or managed "
                    "allocations at once. Free some, or use fewer and larger ones."
                )
            self._host_ranges[slot] = host_address
            self._host_ranges[slot + 2] = alias or host_address
            fence()  # A running kernel takes the size to mean that the rest is there.
            self._host_ranges[slot + 1] = nbytes
            bisect.insort(self._host_slots, (host_address, slot))

    def unmap_host(self, host_address: int) -> None:
        with self._lock:
            found = self._host_slot_before(host_address)
            if not found or found[0] != host_address:
                raise KeyError(f"{host_address:#x} is not the start of a mapped host range.")
            self._host_ranges[found[1] + 1] = 0
            self._host_slots.remove(found)
            self._free_host_slots.append(found[1])

    def resolve(self, pointer: int, nbytes: int) -> int | None:
        """The host address of a range, or None unless all of it lies in one live mapping."""
        found = self.nearest(pointer)
        if not found or found.is_freed:
            return None
        offset = pointer - found.pointer
        return found.host_address + offset if 0 <= offset <= found.nbytes - nbytes else None

    def nearest(self, pointer: int) -> Allocation | None:
        """The allocation that a pointer most likely came from, even if it is out of bounds."""
        if pointer < HOST_LIMIT:
            with self._lock:
                found = self._host_slot_before(pointer)
                return found and Allocation(
                    found[0], self._host_ranges[found[1] + 1], self._host_ranges[found[1] + 2]
                )
        entry = (pointer >> WINDOW_BITS) % NUMBERS * ENTRY_WORDS
        start, _, host, history = self._table[entry : entry + ENTRY_WORDS]
        return Allocation(start, history & ~_FREED, host, history >= _FREED) if start else None

    def is_pinned(self, pointer: int) -> bool:
        """Whether the host can write these bytes while a kernel runs."""
        host_address = self.resolve(pointer, 1)
        return host_address is not None and self.resolve(host_address, 1) is not None

    def _host_slot_before(self, address: int) -> tuple[int, int] | None:
        index = bisect.bisect(self._host_slots, (address + 1, 0))
        return self._host_slots[index - 1] if index else None
