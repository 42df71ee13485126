"""Ranges of device addresses, into which the caller maps memory piece by piece."""

from __future__ import annotations

import ctypes
import mmap
import sys
import weakref

from gpuwidget import ptx
from gpuwidget.drivers.virtual.memory import READ_WRITE, DeviceMemory, libc
from gpuwidget.errors import CudaError, Status

GRANULE_BYTES = 2**21
# Linux's flags, for which Python has no names.
_FIXED, _UNRESERVED, _MOVE_THERE = 0x10, 0x4000, 3


class Backing:
    """It counts as the device's memory until nothing refers to it."""

    def __init__(self, memory: DeviceMemory, nbytes: int) -> None:
        if memory.used_bytes + nbytes > memory.total_bytes:
            raise CudaError(Status.OUT_OF_MEMORY)
        self.nbytes, self.address = nbytes, _map_pages(self, nbytes, is_shared=True)
        memory.backings.add(self)


class Reservation:
    """Kernels may reach up to the end of its last mapping. A gap before that reads as zeros."""

    def __init__(self, space: ptx.AddressSpace, nbytes: int) -> None:
        self.nbytes, self._address = nbytes, _map_pages(self, nbytes, is_shared=False)
        self.pointer = space.map(self._address, nbytes, GRANULE_BYTES)
        self.mapped: dict[range, Backing] = {}
        self._space = space
        self._set_end()

    def map(self, span: range, backing: Backing) -> None:
        if any(max(span.start, each.start) < min(span.stop, each.stop) for each in self.mapped):
            raise CudaError(Status.INVALID_VALUE, "Part of that range is mapped. Unmap it first.")
        # With no old size, the pages stay where they were as well.
        old, size = ctypes.c_void_p(backing.address), ctypes.c_size_t
        libc().mremap(old, size(0), size(len(span)), _MOVE_THERE, self._host(span))
        self.mapped[span] = backing
        self._set_end()

    def unmap(self, span: range) -> None:
        inside = [each for each in self.mapped if each.start in span and each.stop <= span.stop]
        if sum(map(len, inside)) != len(span):
            raise CudaError(Status.INVALID_VALUE, "The range must be made of whole mappings.")
        flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | _UNRESERVED | _FIXED
        size = ctypes.c_size_t(len(span))
        libc().mmap(self._host(span), size, READ_WRITE, flags, -1, ctypes.c_long())
        for each in inside:
            del self.mapped[each]
        self._set_end()

    def _host(self, span: range) -> ctypes.c_void_p:
        return ctypes.c_void_p(self._address + span.start - self.pointer)

    def _set_end(self) -> None:
        end = max((each.stop for each in self.mapped), default=self.pointer)
        self._space.resize(self.pointer, end - self.pointer)


def can_reserve() -> bool:
    return sys.platform == "linux"


def _map_pages(owner: object, nbytes: int, is_shared: bool) -> int:
    if not can_reserve():
        raise CudaError(
            Status.NOT_SUPPORTED,
            "The virtual GPU has virtual memory management only on Linux. Use cudaMalloc here.",
        )
    sharing = mmap.MAP_SHARED if is_shared else mmap.MAP_PRIVATE
    size, flags = ctypes.c_size_t(nbytes), sharing | mmap.MAP_ANONYMOUS | _UNRESERVED
    address: int = libc().mmap(None, size, READ_WRITE, flags, -1, ctypes.c_long())
    if address == ctypes.c_void_p(-1).value:
        raise CudaError(Status.OUT_OF_MEMORY, f"The host refused {nbytes} bytes.")
    weakref.finalize(owner, libc().munmap, ctypes.c_void_p(address), size).atexit = False
    return address
