"""Texture and surface objects. As on a card, each is a small number that indexes a table."""

from __future__ import annotations

import collections
import ctypes
import enum
import mmap
import threading
from typing import Any

from gpuwidget.errors import CudaError, Status

MAX_OBJECTS = 1 << 16
MAX_LEVELS = 18
WEIGHT_BITS = 8
"""Of the fraction by which a filter mixes two texels."""
FACES = 6


class Offer(enum.IntFlag):
    """What an object can be asked for. An instruction needs one of each group."""

    TEXTURE = enum.auto()
    SURFACE = enum.auto()

    LINEAR_MEMORY = enum.auto()
    ONE_AXIS = enum.auto()
    TWO_AXES = enum.auto()
    THREE_AXES = enum.auto()
    LAYERED_ROWS = enum.auto()
    LAYERED_PLANES = enum.auto()
    CUBE = enum.auto()
    LAYERED_CUBES = enum.auto()

    FLOATS = enum.auto()
    INTEGERS = enum.auto()


class Encoding(enum.IntEnum):
    """How a channel's bits become a fetch's result."""

    UNSIGNED = 0
    SIGNED = enum.auto()
    FLOAT = enum.auto()
    HALF = enum.auto()
    UNSIGNED_FRACTION = enum.auto()
    SIGNED_FRACTION = enum.auto()
    SRGB = enum.auto()


class AddressMode(enum.IntEnum):
    """Numbered as in both of CUDA's APIs."""

    WRAP = 0
    CLAMP = 1
    MIRROR = 2
    BORDER = 3


def _numbers(names: str, kind: Any = ctypes.c_uint32) -> list[tuple[str, Any]]:
    return [(name, kind) for name in names.split()]


class Descriptor(ctypes.Structure):
    """``depth`` counts layers and faces too. With no ``pitch``, the rows have no gaps."""

    _fields_ = (
        *_numbers("offers width height depth pitch channels channel_bytes encoding"),
        *_numbers("is_normalized is_linear mixes_levels level_count"),
        *_numbers("level_bias least_level greatest_level", ctypes.c_float),
        ("address_modes", ctypes.c_uint32 * 3),
        ("border", ctypes.c_uint32 * 4),
        ("levels", ctypes.c_uint64 * MAX_LEVELS),
    )

    @property
    def texel_bytes(self) -> int:
        return int(self.channels * self.channel_bytes)

    @property
    def row_bytes(self) -> int:
        return int(self.pitch or self.width * self.texel_bytes)


class Textures:
    """No kernel has a pointer to the table. Entry 0 stays empty, and stands for any bad handle."""

    def __init__(self) -> None:
        pages = mmap.mmap(-1, MAX_OBJECTS * ctypes.sizeof(Descriptor), access=mmap.ACCESS_COPY)
        self._table = (Descriptor * MAX_OBJECTS).from_buffer(pages)
        self.address = ctypes.addressof(self._table)
        self._lock = threading.Lock()
        self._live: dict[int, Descriptor] = {}
        self._unused = iter(range(1, MAX_OBJECTS))
        self._freed: collections.deque[int] = collections.deque()

    def add(self, descriptor: Descriptor) -> int:
        """A number is used again as late as can be, so that a stale handle is caught."""
        with self._lock:
            handle = next(self._unused, 0) or (self._freed.popleft() if self._freed else 0)
        if not handle:
            raise CudaError(
                Status.OUT_OF_MEMORY,
                f"The virtual GPU holds at most {MAX_OBJECTS - 1} texture and surface objects at "
                "once. Destroy those that are done with.",
            )
        self.put(handle, descriptor)
        return handle

    def put(self, handle: int, descriptor: Descriptor) -> None:
        self._table[handle] = self._live[handle] = descriptor

    def all(self) -> dict[int, Descriptor]:
        return self._live.copy()

    def remove(self, handle: int) -> None:
        self._table[handle].offers = 0
        self._live.pop(handle, None)
        self._freed.append(handle)

    def find(self, handle: int) -> Descriptor | None:
        found: Descriptor = self._table[handle if 0 <= handle < MAX_OBJECTS else 0]
        return found if found.offers else None
