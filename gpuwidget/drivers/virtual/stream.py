"""A virtual stream, which runs kernels, the capture that it may be in, and its events."""

from __future__ import annotations

import dataclasses
import time
from collections.abc import Callable
from dataclasses import dataclass

from gpuwidget import ptx
from gpuwidget.drivers.contract import CaptureMode
from gpuwidget.drivers.virtual.progress import ProgressBar
from gpuwidget.drivers.virtual.work_queue import Position, WorkQueue, join
from gpuwidget.errors import CudaError, KernelFault, Status

_STOP_RETRY_SECONDS = 0.01


class VirtualStream:
    def __init__(
        self,
        priority: int,
        blocking: bool,
        on_error: Callable[[Exception], None],
        on_printf: Callable[[bytes], None],
        before_kernel: Callable[[ptx.Launch], None],
    ) -> None:
        self._before_kernel = before_kernel
        self.priority = priority
        self.blocking = blocking
        self.queue = WorkQueue(on_error)
        self.capture: Capture | None = None
        self.frontier: frozenset[int] = frozenset()
        """During capture, the nodes that the stream's next node will depend on."""
        self.fail = on_error
        # Two executors, so that a late stop() can never hit a kernel that has to finish.
        self._stoppable = ptx.Executor(on_printf)
        self._unstoppable = ptx.Executor(on_printf)
        self.progress = ProgressBar(self._stoppable)
        self._cancelled_up_to = 0
        self._closed = False
        self._in_stoppable_kernel = False

    def run_kernel(
        self,
        launch: ptx.Launch,
        stoppable: bool,
        check: Callable[[], None] | None,
        sequel: Callable[[VirtualStream, ptx.Executor], None] | None,
    ) -> None:
        """Called from the queue's thread. A fault is kept for later, and the stream carries on."""
        self._in_stoppable_kernel = stoppable
        try:
            self._before_kernel(launch)
            executor = self._stoppable if stoppable else self._unstoppable
            if not self.should_stop(stoppable) and _run(executor, launch) and sequel:
                sequel(self, executor)
            if check:
                check()
        except Exception as fault:
            self.fail(fault)
        finally:
            self._in_stoppable_kernel = False
            self.progress.close()

    def should_stop(self, stoppable: bool) -> bool:
        """Whether the kernel that the queue's thread has come to is cancelled."""
        return self._closed or (stoppable and self.queue.finished < self._cancelled_up_to)

    def stop_kernels(self) -> None:
        self._cancelled_up_to = self.queue.submitted
        # A kernel that was just about to start misses one stop(), hence the loop.
        while self._in_stoppable_kernel and self.queue.finished < self._cancelled_up_to:
            self._stoppable.stop()
            time.sleep(_STOP_RETRY_SECONDS)

    def close(self) -> None:
        """Run no more kernels of either kind."""
        self._closed = True
        self._stoppable.stop()
        self._unstoppable.stop()

    def follow(self, position: Position) -> None:
        """Make the work that is submitted from now on wait for `position`."""
        if position.past:
            self.queue.past = join(self.queue.past, position.past)
        if position.queue is not self.queue and not position.reached:
            self.queue.submit(position.wait)


@dataclass(eq=False)
class Capture:
    number: int
    device: int
    mode: CaptureMode
    thread: int
    streams: list[VirtualStream]
    """The origin, then each stream that was drawn in."""
    graph: int
    earlier: frozenset[int] | None
    """The nodes that the graph had, if it is the caller's."""
    invalidated: bool = False
    ended: bool = False

    def check_valid(self) -> None:
        if self.invalidated:
            raise CudaError(Status.CAPTURE_INVALIDATED)


class Stamp:
    """One record of an event."""

    __slots__ = ("position", "seconds")

    position: Position
    seconds: float

    def take(self, _stream: VirtualStream | None = None) -> None:
        self.seconds = time.perf_counter()


@dataclass(eq=False)
class Event:
    device: int
    timing: bool
    stamp: Stamp | None = None
    capture: Capture | None = None
    """The capture in which it was last recorded, if that was not an external record."""
    frontier: frozenset[int] = frozenset()


def _run(executor: ptx.Executor, launch: ptx.Launch) -> bool:
    try:
        return executor.run(launch)
    except KernelFault as fault:
        replay = ptx.Replay.take(launch.plan.code.kernel, ptx.Call.of(launch), {})
        fault._with_replay(replay and dataclasses.replace(replay, is_late=True))
        raise
