"""The log of what the host has asked of the devices lately.

It is a ring of packed rows, so a launch makes no object, and readers work on whole columns.
"""

from __future__ import annotations

import math
import struct
import threading
import time
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import NDArray

CAPACITY = 1_000_000
"""Once a timeline has asked for it. Until then a tenth is kept, which takes 8 MB."""

Kind: TypeAlias = Literal[
    "kernel", "copy", "memset", "replay", "record", "wait", "range", "mark", "node"
]
KINDS: tuple[Kind, ...] = get_args(Kind)

# Times are in seconds, by `time.perf_counter`. Those on the device are NaN unless measured.
_FIELDS = {
    "number": "q",
    "kind": "h",  # A position in KINDS.
    "depth": "h",  # How many NVTX ranges enclose a range.
    "device": "i",
    "stream": "Q",
    "cause": "q",  # For a wait, the number of the event's record; otherwise -1.
    "host_start": "d",
    "host_duration": "d",
    "device_start": "d",
    "device_duration": "d",
}
_ROW = struct.Struct("=" + "".join(_FIELDS.values()))
_KIND_CODES = {kind: code for code, kind in enumerate(KINDS)}

_capacity = CAPACITY // 10
_rows = np.zeros(_capacity, list(_FIELDS.items()))
_bytes = _rows.view(np.uint8).data
_names = [""] * _capacity
_revisions = np.zeros(_capacity, np.int64)
_lost = 0
"""The entries that had gone when it was enlarged."""
_count = 0
_revision = 0
_lock = threading.Lock()


def log(
    kind: Kind, name: str, device: int, stream: int, started: float, cause: int = -1, depth: int = 0
) -> int:
    """Add an entry that the host began at `started` and has just finished; return its number."""
    global _count, _revision
    lasted = time.perf_counter() - started
    code, depth = _KIND_CODES[kind], depth if depth < 2**15 else 2**15 - 1
    with _lock:
        number = _count
        slot = number % _capacity
        row = number, code, depth, device, stream, cause, started, lasted, math.nan, math.nan
        _ROW.pack_into(_bytes, slot * _ROW.size, *row)
        _names[slot] = name
        _revisions[slot] = _revision = _revision + 1
        _count = number + 1
    return number


def enlarge() -> None:
    global _bytes, _capacity, _lost, _names, _revisions, _rows
    with _lock:
        if _capacity == CAPACITY:
            return
        kept = np.arange(_lost := oldest(), _count)
        old, new = kept % _capacity, kept % CAPACITY
        rows, revisions = np.zeros(CAPACITY, _rows.dtype), np.zeros(CAPACITY, np.int64)
        names = np.full(CAPACITY, "", object)
        rows[new], revisions[new] = _rows[old], _revisions[old]
        names[new] = np.array(_names, object)[old]
        _rows, _bytes, _revisions = rows, rows.view(np.uint8).data, revisions
        _names, _capacity = names.tolist(), CAPACITY


def set_host_duration(number: int, lasted: float) -> None:
    """For an entry that another process made."""
    with _lock:
        _rows["host_duration"][number % _capacity] = lasted


def set_device_times(timed: list[tuple[int, float, float]]) -> None:
    """Each is an entry's number, its start and its duration."""
    global _revision
    if not timed:
        return
    numbers, starts, durations = map(np.array, zip(*timed, strict=True))
    with _lock:
        kept = numbers >= oldest()
        slots = numbers[kept] % _capacity
        _rows["device_start"][slots] = starts[kept]
        _rows["device_duration"][slots] = durations[kept]
        _revisions[slots] = _revision = _revision + 1


def count() -> int:
    """The number that the next entry will get."""
    return _count


def oldest() -> int:
    """The number of the oldest entry that is kept."""
    return max(_count - _capacity, _lost)


def changed_since(revision: int) -> tuple[NDArray[np.int64], int]:
    """The numbers of the entries that are newer than `revision`, and the present revision."""
    with _lock:
        if revision == _revision:
            return np.empty(0, np.int64), revision
        return np.sort(_rows["number"][np.flatnonzero(_revisions[:_count] > revision)]), _revision


def read(numbers: NDArray[np.int64] | None = None) -> tuple[NDArray[Any], list[str]]:
    """The rows and the names of those entries, or of all, as far as they are kept."""
    with _lock:
        kept = np.arange(oldest(), _count) if numbers is None else numbers[numbers >= oldest()]
        slots = kept % _capacity
        return _rows[slots], [_names[slot] for slot in slots.tolist()]
