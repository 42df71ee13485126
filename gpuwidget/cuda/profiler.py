"""Telling an attached profiler, such as Nsight, what to record. Without one this does nothing."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from gpuwidget import drivers
from gpuwidget.cuda.device_name import current

__all__ = ["profile", "start", "stop"]


def start() -> None:
    """Tell an attached profiler to start recording the current device."""
    drivers.get_context(current.index).set_profiling(True)


def stop() -> None:
    """Tell an attached profiler to stop recording the current device."""
    drivers.get_context(current.index).set_profiling(False)


@contextlib.contextmanager
def profile() -> Iterator[None]:
    """Tell an attached profiler to record a ``with`` block."""
    start()
    try:
        yield
    finally:
        stop()
