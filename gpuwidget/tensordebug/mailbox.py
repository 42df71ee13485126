"""Pinned host memory that a kernel fills and the host reads, with a count at its head."""

from __future__ import annotations

import ctypes
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuwidget import drivers, dtypes
from gpuwidget.cuda.allocator import Allocation, get_allocator
from gpuwidget.cuda.blocks import describe_here
from gpuwidget.cuda.call_site import call_site
from gpuwidget.cuda.dispatch import Dispatch
from gpuwidget.memory_order import fence
from gpuwidget.tensordebug.record import Record
from gpuwidget.tensordebug.runs import Moment
from gpuwidget.tensordebug.series import Subject
from gpuwidget.tensors.view import View

LINE_BYTES = 64
HEAD_BYTES = 2 * LINE_BYTES

# Pinning memory is slow, so small mailboxes outside graphs share slabs of it.
_SLAB_BYTES = 2**20


class Mailbox(ABC):
    """Outside a graph it serves one delivery. A graph's pointers are frozen, so there it has room
    for several, and its kernel finds the next place from the count.
    """

    def __init__(
        self, view: View, name: str | None, dispatch: Dispatch, capacity: int, body_bytes: int
    ) -> None:
        self.name = name
        self.device = device = dispatch.device
        self.capacity = capacity
        self.claimed = 0
        """The deliveries that the host has asked for."""
        self.consumed = 0
        """Those that it is done with."""
        self.source: object = None
        """Another library's array, held until it has been read."""
        self.graph = None if dispatch.capture is None else dispatch.capture.number
        self.position = 0
        """Among the prints and watches of its graph."""
        self.site = call_site()
        self._dtype, self._shape = view.dtype, view.shape
        nbytes = HEAD_BYTES + body_bytes
        self.budgeted_bytes = nbytes if self.graph is None else 0
        """A graph's mailbox is held whether or not it is full, and so is not counted."""
        # A slab remembers its streams long after its prints are done.
        if 0 < self.budgeted_bytes <= _SLAB_BYTES // 4 and not dispatch.stream.trail.may_vanish:
            self._memory, offset = _slabs.take(device, nbytes)
        else:
            self._memory, offset = allocate_pinned(device, nbytes), 0
        self._address = self._memory.pointer + offset
        self._pointer = drivers.get_context(device).device_pointer(self._memory.pointer) + offset
        ctypes.memset(self._address, 0, HEAD_BYTES)
        self._count = ctypes.c_uint64.from_address(self._address)

    @property
    def published(self) -> int:
        """The deliveries that the device has finished."""
        return self._count.value

    @property
    def overwritten(self) -> int:
        """How many deliveries the count is a whole turn past: their places may be rewritten."""
        return self.published - self.capacity + 1

    @abstractmethod
    def read(self, moment: Moment) -> Callable[[], Record | None]:
        """Copy out the oldest delivery that is not consumed, which the caller has seen to be
        published. The result puts it in the record log, and gives the record to show, if any.
        """

    def subject(self) -> Subject:
        described = self.name, f"cuda:{self.device}", self._dtype.name, self._shape, self.graph
        return Subject(*described, file=self.site.file, line=self.site.line, place=str(self.site))

    def _read_record(self, offset: int, moment: Moment, count: int, **more: Any) -> Record:
        """`count` is the number of its delivery, from 1."""
        return Record(
            self._read_into(np.empty(self._shape, self._dtype), offset),
            self.name,
            device=f"cuda:{self.device}",
            stream=moment.stream,
            time=time.time(),
            graph=self.graph,
            replay=None if self.graph is None else count,
            run=moment.run,
            **more,
        )

    def _read_into(self, array: NDArray[Any], offset: int) -> NDArray[Any]:
        """`offset` counts from the end of the head."""
        fence()
        ctypes.memmove(array.ctypes.data, self._address + HEAD_BYTES + offset, array.nbytes)
        fence()
        return array


def allocate_pinned(device: int, nbytes: int) -> Allocation:
    contents = describe_here(nbytes, dtypes.uint8, (nbytes,))
    return get_allocator(device, pinned=True).allocate(contents, None)


class _Slabs:
    """A slab goes back to the allocator when it is used up and all its mailboxes are read."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._open: dict[int, tuple[Allocation, int]] = {}

    def take(self, device: int, nbytes: int) -> tuple[Allocation, int]:
        with self._lock:
            slab, used = self._open.get(device, (None, 0))
            if slab is None or used + nbytes > _SLAB_BYTES:
                slab, used = allocate_pinned(device, _SLAB_BYTES), 0
            self._open[device] = slab, used + nbytes
        return slab, used


_slabs = _Slabs()
