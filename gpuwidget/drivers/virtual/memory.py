"""The host memory that stands for device memory, and the pinned memory that kernels can reach."""

from __future__ import annotations

import bisect
import ctypes
import functools
import mmap
import os
import sys
import tempfile
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpuwidget import ptx
from gpuwidget.errors import CudaError, Status

_DEVICE_ALIGNMENT = 512
_PAGE_BYTES = 4096
READ_WRITE = 3
# Shared pages are slower to make and are never refused, so the largest buffers do without.
_MOST_ALIASED_BYTES, _MOST_ALIASED = 2**30, 4096


class Buffer:
    """Aligned host memory, which lives as long as this object."""

    def __init__(self, nbytes: int, alignment: int) -> None:
        try:
            self._bytes = np.empty(nbytes + alignment, np.uint8)
        except (MemoryError, ValueError):
            raise CudaError(Status.OUT_OF_MEMORY, f"The host refused {nbytes} bytes.") from None
        start = self._bytes.ctypes.data
        self.address: int = start + -start % alignment
        self.alias, self.nbytes = self.address, nbytes


class AliasedBuffer(Buffer):
    """The device finds the same pages at `alias`, so the host's own can be protected."""

    def __init__(self, nbytes: int) -> None:
        descriptor = _nameless_file()
        try:
            os.ftruncate(descriptor, nbytes)
            self._views = [_Mapping(descriptor, nbytes) for _ in range(2)]
        except (OSError, OverflowError):
            raise CudaError(Status.OUT_OF_MEMORY, f"The host refused {nbytes} bytes.") from None
        finally:
            os.close(descriptor)
        self.address, self.alias = (view.address for view in self._views)
        self.nbytes = nbytes


def _nameless_file() -> int:
    if sys.platform == "linux":
        return os.memfd_create("gpuwidget-pinned")
    with tempfile.TemporaryFile() as file:
        return os.dup(file.fileno())


class _Mapping:
    """Python's own would keep a descriptor open, of which a process has only a thousand."""

    def __init__(self, descriptor: int, nbytes: int) -> None:
        size = ctypes.c_size_t(nbytes)
        self.address: int = libc().mmap(
            None, size, READ_WRITE, mmap.MAP_SHARED, descriptor, ctypes.c_long()
        )
        if self.address == ctypes.c_void_p(-1).value:
            raise OSError
        weakref.finalize(self, libc().munmap, ctypes.c_void_p(self.address), size).atexit = False


@functools.cache
def libc() -> ctypes.CDLL:
    library = ctypes.CDLL(None)
    library.mmap.restype = ctypes.c_void_p
    return library


class DeviceMemory:
    def __init__(self, space: ptx.AddressSpace, total_bytes: int) -> None:
        self.total_bytes = total_bytes
        self.backings: weakref.WeakSet[Any] = weakref.WeakSet()
        """What has been made to be mapped into reservations."""
        self._allocated_bytes = 0
        self._space = space
        self._buffers: dict[int, Buffer] = {}

    @property
    def used_bytes(self) -> int:
        return self._allocated_bytes + sum(each.nbytes for each in self.backings.copy())

    def allocate(self, nbytes: int) -> int:
        if nbytes <= 0:
            raise CudaError(Status.INVALID_VALUE, f"Cannot allocate {nbytes} bytes.")
        if self.used_bytes + nbytes > self.total_bytes:
            raise CudaError(Status.OUT_OF_MEMORY)
        buffer = Buffer(nbytes, _DEVICE_ALIGNMENT)
        pointer = self._space.map(buffer.address, nbytes, _DEVICE_ALIGNMENT)
        self._buffers[pointer] = buffer
        self._allocated_bytes += nbytes
        return pointer

    def free(self, pointer: int) -> Buffer:
        buffer = self.buffer(pointer)
        del self._buffers[pointer]
        self._space.unmap(pointer)
        self._allocated_bytes -= buffer.nbytes
        return buffer

    def holds(self, address: int) -> bool:
        return any(0 <= address - each.address < each.nbytes for each in [*self._buffers.values()])

    def buffer(self, pointer: int) -> Buffer:
        if pointer not in self._buffers:
            raise CudaError(
                Status.INVALID_VALUE,
                f"{pointer:#x} is not the start of a live allocation on this device.",
            )
        return self._buffers[pointer]


@dataclass(frozen=True)
class _PinnedRange:
    nbytes: int
    pointer: int
    buffer: Buffer | None
    """None for memory that the caller registered and still owns."""


class PinnedMemory:
    """Kernels reach it by its host address, or faster by the pointer of `device_pointer`."""

    def __init__(self, space: ptx.AddressSpace) -> None:
        self._space = space
        self.has_aliases = False
        """Whether allocations from now on can be protected. Set it only where a fault is caught."""
        self.catches_faults: Callable[[], bool] = lambda: True
        """False while some other code has taken the signal for itself."""
        self._starts: list[int] = []
        self._ranges: dict[int, _PinnedRange] = {}

    def allocate(self, nbytes: int) -> int:
        is_aliased = (
            self.has_aliases and 0 < nbytes <= _MOST_ALIASED_BYTES and len(self) < _MOST_ALIASED
        )
        buffer = AliasedBuffer(nbytes) if is_aliased else Buffer(nbytes, _PAGE_BYTES)
        self.register(buffer.address, nbytes, buffer)
        return buffer.address

    def register(self, address: int, nbytes: int, buffer: Buffer | None = None) -> None:
        if address <= 0 or nbytes <= 0:
            raise CudaError(Status.INVALID_VALUE, f"Cannot pin {nbytes} bytes at {address:#x}.")
        following = bisect.bisect_left(self._starts, address)
        if self.contains(address) or following != bisect.bisect_left(
            self._starts, address + nbytes
        ):
            raise CudaError(Status.HOST_MEMORY_ALREADY_REGISTERED)
        alias = buffer.alias if buffer else address
        for each in {address, alias}:
            self._space.map_host(each, nbytes, alias)
        self._ranges[address] = _PinnedRange(nbytes, self._space.map(alias, nbytes), buffer)
        self._starts.insert(following, address)

    def release(self, address: int, allocated: bool) -> Buffer | None:
        pinned = self._ranges.get(address)
        if pinned is None or allocated != (pinned.buffer is not None):
            raise CudaError(
                Status.INVALID_VALUE if allocated else Status.HOST_MEMORY_NOT_REGISTERED
            )
        del self._starts[bisect.bisect_left(self._starts, address)], self._ranges[address]
        for each in {address, pinned.buffer.alias if pinned.buffer else address}:
            self._space.unmap_host(each)
        self._space.unmap(pinned.pointer)
        return pinned.buffer

    def __len__(self) -> int:
        return len(self._ranges)

    def is_aliased(self, address: int) -> bool:
        """Whether it is on a page of an allocation that can be protected."""
        start = self.start_of(address - address % mmap.PAGESIZE)
        return start is not None and isinstance(self._ranges[start].buffer, AliasedBuffer)

    def pages_inside(self, span: range) -> range:
        """The addresses of the pages that can be protected and hold nothing else of it."""
        start = self.start_of(span.start)
        if start is None or not (self.is_aliased(start) and self.catches_faults()):
            return range(0)
        is_to_the_end = span.stop >= start + self._ranges[start].nbytes
        stop = span.stop + (mmap.PAGESIZE - 1) * is_to_the_end
        return range(span.start + -span.start % mmap.PAGESIZE, stop - stop % mmap.PAGESIZE)

    def protect(self, pages: range, access: int) -> None:
        libc().mprotect(ctypes.c_void_p(pages.start), ctypes.c_size_t(len(pages)), access)

    def contains(self, address: int) -> bool:
        return self.start_of(address) is not None

    def device_pointer(self, address: int) -> int:
        start = self.start_of(address)
        if start is None:
            raise CudaError(Status.INVALID_VALUE, f"{address:#x} is not pinned host memory.")
        return self._ranges[start].pointer + address - start

    def start_of(self, address: int) -> int | None:
        position = bisect.bisect_right(self._starts, address)
        if position == 0:
            return None
        start = self._starts[position - 1]
        return start if address < start + self._ranges[start].nbytes else None
