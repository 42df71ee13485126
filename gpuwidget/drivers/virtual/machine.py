"""What the virtual devices of a process share."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Callable

from gpuwidget import ptx
from gpuwidget.drivers.virtual.capture import Captures
from gpuwidget.drivers.virtual.fresh import FreshMemory
from gpuwidget.drivers.virtual.graph import Graph, Watcher
from gpuwidget.drivers.virtual.handles import Handles
from gpuwidget.drivers.virtual.host_access import HostAccess
from gpuwidget.drivers.virtual.memory import PinnedMemory
from gpuwidget.drivers.virtual.narrowing import FindBlocks
from gpuwidget.drivers.virtual.stream import Event, VirtualStream
from gpuwidget.drivers.virtual.unset import UnsetMemory
from gpuwidget.drivers.virtual.unwritten import UnwrittenBlocks
from gpuwidget.drivers.virtual.work import Region, Work
from gpuwidget.errors import CudaError, Status


class Machine:
    def __init__(self, on_printf: Callable[[bytes], None], device_count: int) -> None:
        self.device_count = device_count
        self.lock = threading.RLock()
        """Guards every table and the order of submission. Nobody waits while holding it."""
        self.space = ptx.AddressSpace()
        self.pinned = PinnedMemory(self.space)
        self.unset = UnsetMemory(self.space)
        self.fresh = FreshMemory(self.space)
        self.unwritten = UnwrittenBlocks(self.fresh, self.unset)
        self.host = HostAccess(self.space, self.pinned, self.lock)
        self.watcher: Watcher | None = None
        self.before_kernel: Callable[[ptx.Launch], None] | None = None
        """Called by a stream's thread, when the memory is as the kernel will find it."""
        self.find_blocks: FindBlocks | None = None
        """Set for a library that cuts its own blocks out of large allocations."""
        self.graphs: Handles[Graph] = Handles("graph")
        self.captures = Captures(self.graphs)
        self.events: Handles[Event] = Handles("event")
        self.streams: weakref.WeakSet[VirtualStream] = weakref.WeakSet()
        self.on_printf = on_printf

    def after_pending_work(self, finalize: Callable[[], object]) -> None:
        """Call `finalize` once every stream has done the work that it holds now."""
        with self.lock:
            busy = [stream.queue for stream in self.streams if not stream.queue.idle]
            remaining = [len(busy)]

            def count_down() -> None:
                with self.lock:
                    remaining[0] -= 1
                    if remaining[0] == 0:
                        finalize()

            for queue in busy:
                queue.submit(count_down)
            if not busy:
                finalize()

    def note_work(self, work: Work, is_captured: bool) -> None:
        """As it is submitted, with the lock held."""
        if self.unwritten.by_window:
            self.unwritten.note(work, is_captured, is_checked=self.watcher is not None)
        if self.fresh.windows:
            self.fresh.note(work, is_captured)

    def settle(self) -> None:
        """The host has learnt that some work is done."""
        if self.host.uses:
            with self.lock:
                self.host.settle()

    def is_alone(self) -> bool:
        """Whether at most one stream has work."""
        with self.lock:
            return sum(not stream.queue.idle for stream in self.streams) <= 1

    def region(self, pointer: int, nbytes: int) -> Region:
        """Of device memory."""
        return Region(pointer, self.host_address(pointer, nbytes), space=self.space)

    def any_region(self, pointer: int, pitch: int = 0, slice_pitch: int = 0) -> Region:
        """Of any memory, with no check of its size."""
        address = self.space.resolve(pointer, 1)
        return Region(
            pointer, address or pointer, pitch, slice_pitch, self.space if address else None
        )

    def host_address(self, pointer: int, nbytes: int) -> int:
        address = self.space.resolve(pointer, nbytes)
        if address is None:
            raise CudaError(
                Status.INVALID_VALUE,
                f"The {nbytes} bytes at {pointer:#x} do not lie inside one live device allocation.",
            )
        return address
