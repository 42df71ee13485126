"""Device times for the activity log. On a card each costs two events, so someone must ask."""

from __future__ import annotations

import contextlib
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from gpuwidget import drivers
from gpuwidget.cuda import activity, own_times, releases
from gpuwidget.cuda.native_stream import NativeStream, StreamKey
from gpuwidget.drivers.contract import Context, WorkTimes
from gpuwidget.errors import CudaError, Status

MAX_UNFINISHED = 4096
"""While this much timed work is unfinished or uncollected, further work gets host times only."""

# CUDA gives elapsed times as float32 milliseconds, which lose microseconds after some seconds.
_ANCHOR_LIFE_S = 4


class _Clock:
    """One device's events, and a stream with no work in it, where a record happens at once."""

    def __init__(self, device: int) -> None:
        self.context = drivers.get_context(device)
        self.idle_stream = self.context.create_stream()
        self.spare: list[int] = []
        destroy = partial(_destroy, self.context, self.idle_stream, self.spare)
        weakref.finalize(self, releases.later, destroy)


def _destroy(context: Context, stream: int, events: list[int]) -> None:
    for event in events:
        context.destroy_event(event)
    context.destroy_stream(stream)


class _Mark:
    """A recorded event, which goes back to its clock when nothing refers to it."""

    __slots__ = ("clock", "event", "host_time")

    def __init__(self, clock: _Clock, stream: int) -> None:
        try:
            self.event = clock.spare.pop()
        except IndexError:
            self.event = clock.context.create_event(timing=True)
        self.clock = clock
        clock.context.record_event(self.event, stream)
        self.host_time = time.perf_counter()

    def __del__(self) -> None:
        if hasattr(self, "clock"):
            self.clock.spare.append(self.event)


class Lap:
    """The timing of the work that goes into a stream from now until `stop`."""

    __slots__ = ("_anchor", "_end", "_start", "_stream", "key", "number")

    def __init__(self, anchor: _Mark, stream: NativeStream) -> None:
        self.key = stream.key
        self._anchor = anchor
        self._stream: NativeStream | None = stream
        self._start = _Mark(anchor.clock, stream.handle)

    def stop(self, number: int) -> None:
        """`number` is the entry of the activity log that gets the times."""
        stream, self._stream = self._stream, None
        with contextlib.suppress(CudaError):
            if _watchers and stream is not None and not stream.trail.would_touch_a_capture():
                self._end, self.number = _Mark(self._start.clock, stream.handle), number
                _unfinished.append(self)

    def measure(self) -> tuple[float, float]:
        """The start, on the host's clock, and the duration. Raises if the work is not done."""
        anchor, start, elapsed_ms = self._anchor, self._start, self._end.clock.context.elapsed_ms
        duration = elapsed_ms(start.event, self._end.event) / 1000
        return anchor.host_time + elapsed_ms(anchor.event, start.event) / 1000, duration


class OwnLap:
    """The same, where the driver keeps the times."""

    def __init__(self, context: Context, stream: int) -> None:
        self._times = WorkTimes()
        self._mark = partial(context.call_timed, self._times, stream, lambda: None, ())
        self._mark()

    def stop(self, number: int) -> None:
        self._mark()
        # A capture leaves out a mark.
        if self._times.submitted == 2:
            own_times.add(number, self._times)


_watchers: set[object] = set()
_pauses = 0
_anchors: dict[int, _Mark] = {}
"""For each device, an event whose time is known on the host's clock too."""
_unfinished: deque[Lap] = deque()
_collecting = threading.Lock()


def watch(watcher: object, wanted: bool) -> None:
    """A card's work, and a graph's nodes, are timed while any watcher wants it.

    Each must call `collect` now and then.
    """
    (_watchers.add if wanted else _watchers.discard)(watcher)
    if not _watchers:
        collect()
        with _collecting:
            _unfinished.clear()
        _anchors.clear()


@contextlib.contextmanager
def paused() -> Iterator[None]:
    """Time nothing in this block, whose own measurements the events would disturb."""
    global _pauses
    _pauses += 1
    try:
        yield
    finally:
        _pauses -= 1


def start(stream: NativeStream) -> Lap | OwnLap | None:
    if (context := drivers.get_context(stream.device)).keeps_times:
        return OwnLap(context, stream.handle)
    if not _watchers or _pauses or len(_unfinished) >= MAX_UNFINISHED:
        return None
    try:
        if stream.trail.would_touch_a_capture():
            return None
        anchor = _anchors.get(stream.device)
        if anchor is None or time.perf_counter() - anchor.host_time > _ANCHOR_LIFE_S:
            clock = _Clock(stream.device) if anchor is None else anchor.clock
            anchor = _anchors[stream.device] = _new_anchor(clock)
        return Lap(anchor, stream)
    except CudaError:
        # The work itself will meet the same error, and explain it.
        return None


def _new_anchor(clock: _Clock) -> _Mark:
    """The quickest of a few records, since a thread that is held up reads its clock late."""

    def attempt() -> tuple[float, _Mark]:
        before = time.perf_counter()
        mark = _Mark(clock, clock.idle_stream)
        return mark.host_time - before, mark

    return min((attempt() for _ in range(3)), key=lambda each: each[0])[1]


def run_logged(
    kind: activity.Kind,
    name: str,
    stream: NativeStream,
    call: Callable[..., None],
    arguments: tuple[Any, ...],
    cause: int = -1,
) -> int:
    """Make a driver call that puts work in `stream`, and return its entry's number in the log.

    A replay's first argument is its executable.
    """
    context = drivers.get_context(stream.device)
    if context.keeps_times:
        times, nodes = WorkTimes(), None
        if kind == "replay" and _watchers and not _pauses and own_times.has_room_for_nodes():
            nodes = own_times.Nodes(stream.key, context.time_nodes(arguments[0]))
        started = time.perf_counter()
        context.call_timed(times, stream.handle, call, arguments)
        number = activity.log(kind, name, stream.device, stream.handle, started, cause)
        own_times.add(number, times, nodes)
        return number
    lap = start(stream) if _watchers else None
    started = time.perf_counter()
    call(*arguments)
    number = activity.log(kind, name, stream.device, stream.handle, started, cause)
    if lap is not None:
        lap.stop(number)
    return number


def collect() -> None:
    """Put the times of finished work in the log. Never waits, and never spoils a capture."""
    own_times.collect()
    # Another thread may hold the last laps, whose times must be in the log before this returns.
    if not _unfinished and not _collecting.locked():
        return
    timed: list[tuple[int, float, float]] = []
    busy: set[StreamKey] = set()
    later = []
    with _collecting, drivers.get_driver().relaxed():
        for _ in range(len(_unfinished)):
            lap = _unfinished.popleft()
            if lap.key not in busy:
                try:
                    began, duration = lap.measure()
                except CudaError as error:
                    if error.code != Status.NOT_READY:
                        continue
                    busy.add(lap.key)
                else:
                    timed.append((lap.number, began, duration))
                    continue
            later.append(lap)
        _unfinished.extendleft(reversed(later))
        activity.set_device_times(timed)
