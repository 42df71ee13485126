"""One virtual device's streams: how work enters them, and how the host waits for it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial

from gpuwidget import ptx
from gpuwidget.drivers.contract import DEFAULT_STREAM
from gpuwidget.drivers.fault_display import without_our_frames
from gpuwidget.drivers.virtual.capture import refuse
from gpuwidget.drivers.virtual.handles import Handles
from gpuwidget.drivers.virtual.machine import Machine
from gpuwidget.drivers.virtual.stream import Capture, VirtualStream
from gpuwidget.drivers.virtual.timing import run_now, untimed
from gpuwidget.drivers.virtual.work import Work
from gpuwidget.drivers.virtual.work_queue import MAX_PENDING, Position
from gpuwidget.errors import CudaError, Status

# CUDA names the legacy stream 1 as well as 0.
_DEFAULT_HANDLES = (DEFAULT_STREAM, 1)
_PROGRESS_SECONDS = 0.1


class Scheduler:
    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._handles: Handles[VirtualStream] = Handles("stream")
        self._blocking: list[VirtualStream] = []
        self._destroyed_while_busy: set[VirtualStream] = set()
        self.fault: Exception | None = None
        self._later_faults = 0
        self.default = self._new_stream(priority=0, blocking=False)

    def __getitem__(self, handle: int) -> VirtualStream:
        return self.default if handle in _DEFAULT_HANDLES else self._handles[handle]

    def __contains__(self, handle: int) -> bool:
        return handle in self._handles

    def streams(self) -> list[VirtualStream]:
        return [self.default, *self._handles.values(), *self._destroyed_while_busy]

    def create(self, priority: int, blocking: bool) -> int:
        with self._machine.lock:
            stream = self._new_stream(priority, blocking)
            if blocking:
                self._blocking.append(stream)
            return self._handles.add(stream)

    def destroy(self, handle: int) -> None:
        with self._machine.lock:
            stream = self._handles.pop(handle)
            if stream.blocking:
                self._blocking.remove(stream)
                self.default.follow(Position.end_of(stream.queue))
            stream.queue.stop_lingering()
            if not stream.queue.idle:
                self._destroyed_while_busy.add(stream)
                stream.queue.submit(partial(self._destroyed_while_busy.discard, stream))

    def enter(self, handle: int) -> VirtualStream:
        """The stream, after the waits that the default and blocking streams owe each other."""
        stream = self[handle]
        if stream is self.default and self._blocking:
            if captures := self.blocking_captures():
                refuse(Status.CAPTURE_IMPLICIT, captures)
            earlier = self._blocking
        elif stream.blocking and stream.capture is None:
            earlier = [self.default]
        else:
            return stream
        # These waits come before the caller's work, and are no part of its time.
        with untimed():
            for other in earlier:
                stream.follow(Position.end_of(other.queue))
        return stream

    def blocking_captures(self) -> list[Capture]:
        return [stream.capture for stream in self._blocking if stream.capture]

    def submit(self, handle: int, work: Work) -> None:
        self.wait_for_room(handle)
        with self._machine.lock:
            stream = self.enter(handle)
            machine = self._machine
            machine.note_work(work, is_captured=stream.capture is not None)
            if stream.capture is not None:
                work.captured_in = handle
                machine.captures.add(stream, work)
                return
            if machine.host.uses:
                machine.host.before(work)
            uses = machine.host.uses_of(work) if len(machine.pinned) else None
            stream.queue.submit(self._runner(handle, stream, work))
            if uses is not None:
                machine.host.note_writes(work, stream.queue)
            if uses:
                machine.host.watch(uses, Position.end_of(stream.queue))

    def do_now(self, handle: int, work: Work) -> None:
        """Do the work in this thread, which has seen that the stream has none left."""
        with self._machine.lock:
            self._machine.note_work(work, is_captured=False)
            self._machine.host.before(work)
            run = self._runner(handle, self[handle], work)
        run_now(run)

    def mark_time(self, handle: int) -> None:
        """Unless the stream is capturing, or gone."""
        with self._machine.lock:
            if (handle in _DEFAULT_HANDLES or handle in self) and self[handle].capture is None:
                self[handle].queue.submit_brief(lambda: None)

    def _runner(self, handle: int, stream: VirtualStream, work: Work) -> Callable[[], object]:
        watcher, unset = self._machine.watcher, self._machine.unset
        if unset.followed and not watcher:
            unset.note(work)
        action = watcher.watch(stream, handle, [work])[0] if watcher else work.run
        return partial(action, stream)

    def has_reached(self, position: Position) -> bool:
        """Tell the host. The library's own polls are relaxed, and order nothing for the user."""
        reached, watcher = position.reached, self._machine.watcher
        if reached and watcher and not self._machine.captures.is_relaxed:
            watcher.observe(position)
        if reached:
            self._machine.settle()
        return reached

    def wait_for_room(self, handle: int) -> None:
        queue = self[handle].queue
        if queue.submitted - queue.finished >= MAX_PENDING:
            self.wait([Position(queue, queue.submitted - MAX_PENDING // 2)])

    def end_of(self, handle: int) -> Position:
        """Where a host that queries or synchronises the stream looks."""
        with self._machine.lock:
            stream = self.enter(handle)
            if stream.capture is not None:
                refuse(Status.CAPTURE_UNSUPPORTED, [stream.capture])
            self._machine.captures.check_safe_call()
            return Position.end_of(stream.queue)

    def wait_for_all(self) -> None:
        self.wait([Position.end_of(stream.queue) for stream in self.streams()])

    def wait(self, positions: Iterable[Position]) -> None:
        try:
            for position in positions:
                while not position.queue.wait(position.number, _PROGRESS_SECONDS):
                    self.show_progress()
                self.has_reached(position)
        except KeyboardInterrupt as interrupt:
            self.stop_kernels(interrupt)
            raise

    def show_progress(self) -> None:
        for stream in self.streams():
            stream.progress.update()

    def stop_kernels(self, interrupt: KeyboardInterrupt) -> None:
        busy = [stream for stream in self.streams() if not stream.queue.idle]
        for stream in busy:
            stream.stop_kernels()
        if busy:
            interrupt.add_note(
                "The virtual GPU cancelled the kernels that were running or queued, so their "
                "results are incomplete. The device can be used again."
            )

    def take_fault(self) -> Exception | None:
        """The first fault since the last call, if any."""
        with self._machine.lock:
            fault, later = self.fault, self._later_faults
            self.fault, self._later_faults = None, 0
        if fault is not None and later:
            fault.add_note(f"Later launches that failed too: {later}.")
        return fault

    def raise_fault(self) -> None:
        if self.fault is not None and (fault := self.take_fault()):
            if not isinstance(fault, CudaError):  # A bug of ours, which its frames help to find.
                raise fault
            # The frames of the stream's thread mean nothing to the user.
            raise without_our_frames(fault.with_traceback(None))

    def _new_stream(self, priority: int, blocking: bool) -> VirtualStream:
        machine = self._machine

        def before_kernel(launch: ptx.Launch) -> None:
            if machine.before_kernel:
                machine.before_kernel(launch)

        stream = VirtualStream(
            priority, blocking, self._note_fault, machine.on_printf, before_kernel
        )
        with self._machine.lock:
            self._machine.streams.add(stream)
        return stream

    def _note_fault(self, fault: Exception) -> None:
        with self._machine.lock:
            if self.fault is None:
                self.fault = fault
            else:
                self._later_faults += 1
