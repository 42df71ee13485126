"""A run that records one block."""

from __future__ import annotations

import ctypes
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuwidget.ptx.address_space import reserve
from gpuwidget.ptx.replay import Call
from gpuwidget.ptx.tracing.kernel import TracedKernel
from gpuwidget.ptx.tracing.native.runtime import entry_address
from gpuwidget.ptx.tracing.recording import native
from gpuwidget.ptx.tracing.recording.records import MAX_ROWS, Ending, Event, Row, Tape
from gpuwidget.ptx.tracing.records import Request
from gpuwidget.ptx.tracing.regions import Setting
from gpuwidget.ptx.tracing.run import Run
from gpuwidget.ptx.tracing.sites import Action, Strength, Use


class RecordingRun(Run):
    """It starts with `block`, or with the grid's first if that comes `after_others`."""

    def __init__(self, kernel: TracedKernel, call: Call, block: int, after_others: bool) -> None:
        self._tape = Tape(block=block)
        self.output = bytearray()
        """What the block printed."""
        self.earlier_writes: dict[int, NDArray[np.uint8]] = {}
        """The allocations that other blocks had written to, as they were when this one began."""
        super().__init__(kernel, call, Setting(on_copies=True), self._keep_output)
        self.executor.first_block = 0 if after_others else block
        self.local_bytes: int = self._launch.plan.grid.local_bytes
        self.shared_end: int = self._launch.plan.grid.shared_end
        self._events, self._tape.events = reserve(native.MAX_EVENTS * ctypes.sizeof(Event))
        self._rows, self._tape.rows = reserve(MAX_ROWS * ctypes.sizeof(Row))
        self._tape.living, self._trace.ledger = self.threads, ctypes.addressof(self._tape)

    @classmethod
    def watching(cls, kernel: TracedKernel, call: Call, address: int) -> RecordingRun:
        """It records no block, but finds the `writer` of an address."""
        run = cls(kernel, call, block=2**64 - 1, after_others=True)
        run._tape.watched = address
        return run

    @property
    def writer(self) -> int | None:
        """The last block that wrote to the watched address."""
        return self._tape.writer_block - 1 if self._tape.writer_block else None

    @property
    def ending(self) -> Ending:
        return Ending(self._tape.ending)

    @property
    def events(self) -> NDArray[Any]:
        return np.frombuffer(self._events, np.dtype(Event), self._tape.event_count)

    @property
    def rows(self) -> NDArray[Any]:
        """Without the stores that the end of the run cut short."""
        rows = np.frombuffer(self._rows, np.dtype(Row), self._tape.row_count)
        is_whole = rows["unsettled_bytes"] == 0
        return rows if is_whole.all() else rows[is_whole]

    def _entry_address(self) -> int:
        self._tape.tracer = super()._entry_address()
        return entry_address(self.kernel.module.compiler, native.write)

    def _keep_output(self, text: bytes) -> None:
        if self._block.number == self._tape.block + 1:
            self.output += text

    def _serve(self, request: Request, *words: int) -> None:
        if request is Request.BEGIN:
            written = (each for each in self.regions.all if each.copy is not None)
            self.earlier_writes = {each.start: np.array(each.copy) for each in written}
        else:
            super()._serve(request, *words)


def hears_other_blocks(kernel: TracedKernel) -> bool:
    """Whether it uses what an atomic or a volatile read finds in global memory."""
    return any(
        site.strength is not Strength.PLAIN
        and site.action is not Action.WRITE
        and site.use is not Use.NONE
        and not (site.origin and site.origin.space == "shared")
        for site in kernel.probed.sites
    )
