"""Named ranges and marks, for the panel's timeline.

They also reach NVIDIA's profilers if the ``nvtx`` package is installed.
"""

from __future__ import annotations

import contextlib
import functools
import importlib.util
import threading
import time
from collections.abc import Iterator
from typing import Any, TypeAlias

from gpuwidget.cuda import activity, stopwatch
from gpuwidget.cuda.device_name import current
from gpuwidget.cuda.stream_choice import current_native

__all__ = ["mark", "range", "range_pop", "range_push"]

_Lap: TypeAlias = stopwatch.Lap | stopwatch.OwnLap | None


class _OpenRanges(threading.local):
    def __init__(self) -> None:
        self.stack: list[tuple[str, tuple[int, int], float, _Lap]] = []


_open = _OpenRanges()


@functools.cache
def _nvidia_tools() -> Any:
    return importlib.import_module("nvtx") if importlib.util.find_spec("nvtx") else None


def _check(msg: object) -> None:
    if not isinstance(msg, str):
        raise TypeError(f"An NVTX message must be a str, not {msg!r}.")


def range_push(msg: str) -> int:
    """Open a range named `msg` on this thread, and return its depth, counted from 0.

    Raises
    ------
    TypeError
        If the name is not a string.
    """
    _check(msg)
    if tools := _nvidia_tools():
        tools.push_range(msg)
    stream = current_native(current.index)
    _open.stack.append((msg, stream.key, time.perf_counter(), stopwatch.start(stream)))
    return len(_open.stack) - 1


def range_pop() -> int:
    """Close this thread's innermost range and return its depth, or -1 if none is open."""
    if not _open.stack:
        return -1
    msg, (device, stream), started, lap = _open.stack.pop()
    number = activity.log("range", msg, device, stream, started, depth=len(_open.stack))
    if lap is not None:
        lap.stop(number)
    if tools := _nvidia_tools():
        tools.pop_range()
    return len(_open.stack)


def mark(msg: str) -> None:
    """Put a mark named `msg` on the timeline, at this moment.

    Raises
    ------
    TypeError
        If the name is not a string.
    """
    _check(msg)
    activity.log("mark", msg, *current_native(current.index).key, time.perf_counter())
    if tools := _nvidia_tools():
        tools.mark(msg)


@contextlib.contextmanager
def range(msg: str, *args: object, **kwargs: object) -> Iterator[None]:
    """Put a named range on the timeline, around a ``with`` block or a decorated function.

    Parameters
    ----------
    msg : str
        The range's name.
    *args, **kwargs
        If there are any, the name is ``msg.format(*args, **kwargs)``.

    Raises
    ------
    TypeError
        If the name is not a string.

    Examples
    --------
    >>> with gw.cuda.nvtx.range("step {}", 3):
    ...     x = gw.ones(1000)
    """
    _check(msg)
    range_push(msg.format(*args, **kwargs) if args or kwargs else msg)
    try:
        yield
    finally:
        range_pop()
