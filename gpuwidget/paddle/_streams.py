"""Streams and events with Paddle's arguments."""

from __future__ import annotations

from typing import Any

import gpuwidget as gw
from gpuwidget.cuda.device_name import DeviceLike
from gpuwidget.cuda.stream_choice import as_native
from gpuwidget.paddle._places import CUDAPlace, Place

_HIGH, _NORMAL = 1, 2


class Event(gw.cuda.Event):
    """A `gw.cuda.Event` that also takes its arguments in the order of Paddle before 3.3.

    Parameters
    ----------
    *arguments
        `enable_timing`, `blocking` and `interprocess`. A device may come ahead of them.
    device : gw.Device, str or Place, optional
        Only its type counts.
    **flags : bool
        The same three flags, by name.
    """

    def __init__(self, *arguments: Any, device: DeviceLike = None, **flags: bool) -> None:
        if arguments and not isinstance(arguments[0], bool):
            device, arguments = arguments[0], arguments[1:]
        super().__init__(*arguments, device=device, **flags)


class Stream(gw.cuda.Stream):
    """A `gw.cuda.Stream` with Paddle's arguments and attributes.

    Parameters
    ----------
    device : gw.Device, str, int or Place, optional
        By default the current device.
    priority : int
        1 is high, and 2 is normal.
    stream_base : Stream, optional
        A stream to wrap, in place of a new one.

    Raises
    ------
    ValueError
        If the priority is another number.
    """

    def __init__(
        self,
        device: DeviceLike = None,
        priority: int | None = _NORMAL,
        stream_base: gw.cuda.Stream | None = None,
    ) -> None:
        if priority not in (_HIGH, _NORMAL, None):
            raise ValueError(f"A stream's priority is 1 (high) or 2 (normal), not {priority!r}.")
        if stream_base is None:
            super().__init__(device, -1 if priority == _HIGH else 0)
        else:
            self._native = as_native(stream_base)

    @property
    def stream_base(self) -> Stream:
        """The stream itself. Paddle has two classes of stream, one inside the other."""
        return self

    @property
    def raw_stream(self) -> int:
        """The driver's handle, as in `cuda_stream`."""
        return self.cuda_stream

    @property
    def place(self) -> Place:
        """The `Place` of the device that runs its work."""
        return CUDAPlace(self._native.device)

    device = place  # type: ignore[assignment]

    @property
    def priority(self) -> int:
        """1 if it is high, and 2 if it is normal."""
        return _HIGH if super().priority < 0 else _NORMAL

    def record_event(self, event: gw.cuda.Event | None = None) -> gw.cuda.Event:
        """Record `event` in this stream, or a new event of Paddle's kind, and return it."""
        return super().record_event(Event() if event is None else event)


def current_stream(device: DeviceLike = None) -> Stream:
    """Return this thread's current stream on `device`, by default the current device."""
    return Stream(stream_base=gw.cuda.current_stream(device))


def set_stream(stream: gw.cuda.Stream) -> Stream:
    """Make `stream` its device's current stream, and return the one that was."""
    previous = current_stream(stream.device)
    with gw.cuda.device(stream.device):
        gw.cuda.set_stream(stream)
    return previous


def get_stream_from_external(data_ptr: int, device: DeviceLike = None) -> Stream:
    """Wrap the ``cudaStream_t`` `data_ptr`, which is on `device`, without owning it."""
    return Stream(stream_base=gw.cuda.get_stream_from_external(data_ptr, device))
