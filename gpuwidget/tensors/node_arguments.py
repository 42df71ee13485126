"""Telling a graph that watches its nodes which tensors each one reads and writes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from enum import Enum, auto
from importlib import import_module
from typing import NamedTuple, TypeAlias

from gpuwidget import drivers
from gpuwidget.cuda import native_stream
from gpuwidget.cuda.allocator import get_allocator
from gpuwidget.cuda.device_name import Device
from gpuwidget.cuda.dispatch import Dispatch
from gpuwidget.dtypes import DType
from gpuwidget.tensors.view import Sizes, View, allocate


class Use(Enum):
    READ = auto()
    UPDATE = auto()
    """It may be read, and any part of it may be written."""
    OVERWRITE = auto()


class Argument(NamedTuple):
    name: str
    view: View
    use: Use


Watcher: TypeAlias = Callable[
    [Dispatch, str, Sequence[Argument], Sequence[float]], AbstractContextManager[None]
]

watchers: list[Watcher] = []
"""A higher layer adds the one that there is. It takes the arguments of `watching`."""


def is_watched(dispatch: Dispatch) -> bool:
    return dispatch.capture is not None and dispatch.capture.watches_nodes


def watching(
    dispatch: Dispatch, kernel: str, arguments: Sequence[Argument], numbers: Sequence[float] = ()
) -> AbstractContextManager[None]:
    """Go around the one node that a dispatch submits. `numbers` are its other inputs."""
    if not is_watched(dispatch):
        return nullcontext()
    if not watchers:
        import_module("gpuwidget.tensordebug.node_watching")
    return watchers[0](dispatch, kernel, arguments, numbers)


def allocate_clean(dispatch: Dispatch, shape: Sizes, dtype: DType, device: Device) -> View:
    """Unset memory for a watched graph. What others left there would excuse its first writer."""
    assert dispatch.capture is not None
    get_allocator(dispatch.device).collect()
    with dispatch.capture.pool.without_reuse():
        view = allocate(shape, dtype, device, dispatch)
    dispatch.capture.keep(view.owner)
    if view.pointer:
        with drivers.get_driver().relaxed():
            side = native_stream.create(dispatch.device, priority=0)
            dispatch.context.memset(view.pointer, 0, view.nbytes, side.handle)
            dispatch.context.synchronize_stream(side.handle)
    return view
