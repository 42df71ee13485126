"""When work ran. A stream's own thread reads the clock, so that takes no events."""

from __future__ import annotations

import contextlib
import threading
import time
from collections.abc import Callable, Iterator

from gpuwidget.drivers.contract import WorkTimes


class _Submitter(threading.local):
    times: WorkTimes | None = None
    """Of the call that this thread is making."""


submitter = _Submitter()


@contextlib.contextmanager
def untimed() -> Iterator[None]:
    times, submitter.times = submitter.times, None
    try:
        yield
    finally:
        submitter.times = times


def run_timed(work: Callable[[], object], times: WorkTimes | None) -> None:
    if times is None:
        work()
        return
    times.start = times.start or time.perf_counter()
    try:
        work()
    finally:
        times.end = time.perf_counter()
        times.finished += 1


def run_now(work: Callable[[], object]) -> None:
    """In the thread that submits it."""
    if times := submitter.times:
        times.submitted += 1
    run_timed(work, times)
