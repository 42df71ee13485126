"""A stream's work, done in order by a thread that lives only while there is some."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

from gpuwidget.drivers.contract import WorkTimes
from gpuwidget.drivers.virtual.timing import run_now, run_timed, submitter

Work: TypeAlias = Callable[[], object]
Past: TypeAlias = Mapping[object, int]
"""While the inspector watches: for each queue, the last submission that is sure to be done."""

# As on a card, a host that runs this far ahead waits. That keeps memory flat in long loops.
MAX_PENDING = 4096

_SERVER = "gpuwidget-stream"
_LINGER_SECONDS = 1.0
# Some platforms deliver Ctrl-C only between waits.
_WAIT_SLICE_SECONDS = 0.1


def join(one: Past, other: Past) -> Past:
    return {queue: max(one.get(queue, 0), other.get(queue, 0)) for queue in {*one, *other}}


class WorkQueue:
    """Work is numbered from 1; `finished` is the number of the last that is done."""

    def __init__(self, on_error: Callable[[Exception], None]) -> None:
        self.submitted = 0
        self.finished = 0
        self.past: Past = {}
        self._on_error = on_error
        self._pending: deque[tuple[Work, WorkTimes | None]] = deque()
        self._lock = threading.Lock()
        self._has_work = threading.Condition(self._lock)
        self._progressed = threading.Condition(self._lock)
        self._awaited: set[int] = set()
        self._server: threading.Thread | None = None
        self._lingers = True

    @property
    def idle(self) -> bool:
        return self.finished == self.submitted

    def submit(self, work: Work) -> None:
        with self._lock:
            # Ctrl-C can strike after any call, so the one that adds the work comes last.
            if self._server is None or self._server.ident is None:
                self._server = threading.Thread(None, self._serve, _SERVER, daemon=True)
                self._server.start()
            elif not self._pending:
                self._has_work.notify()
            self.submitted += 1
            if times := submitter.times:
                times.submitted += 1
            self._pending.append((work, times))

    def submit_brief(self, work: Work) -> None:
        """Submit work that is so quick that waking the thread for it would be a waste."""
        if self.idle:
            run_now(work)
        else:
            self.submit(work)

    def stop_lingering(self) -> None:
        """No more work is expected, so the thread need not stay for any."""
        with self._lock:
            self._lingers = False
            self._has_work.notify()

    def wait(self, number: int, timeout: float | None = None) -> bool:
        """Whether the work up to `number` finished, within `timeout` seconds if that is given."""
        while self.finished < number:
            with self._lock:
                if self.finished < number:
                    self._awaited.add(number)
                    self._progressed.wait(timeout or _WAIT_SLICE_SECONDS)
            if timeout is not None:
                break
        return self.finished >= number

    def _serve(self) -> None:
        with self._lock:
            if self._server is not threading.current_thread():
                return
        while self._wait_for_work():
            try:
                run_timed(*self._pending.popleft())
            except Exception as error:
                self._on_error(error)
            with self._lock:
                self.finished += 1
                if self.finished in self._awaited:
                    self._awaited.remove(self.finished)
                    self._progressed.notify_all()

    def _wait_for_work(self) -> bool:
        if self._pending:
            return True
        with self._lock:
            self._has_work.wait_for(lambda: self._pending or not self._lingers, _LINGER_SECONDS)
            if not self._pending:
                self._server = None
            return self._server is not None


@dataclass(frozen=True, slots=True)
class Position:
    """A point in a queue, which is reached when all the work before it is done."""

    queue: WorkQueue
    number: int
    past: Past = field(default_factory=dict, compare=False)

    @classmethod
    def end_of(cls, queue: WorkQueue) -> Position:
        return cls(queue, queue.submitted, queue.past)

    @property
    def reached(self) -> bool:
        return self.queue.finished >= self.number

    def wait(self) -> None:
        self.queue.wait(self.number)
