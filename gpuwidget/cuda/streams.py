"""Streams, as users see them."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Self

from gpuwidget import drivers
from gpuwidget.cuda import native_stream, releases
from gpuwidget.cuda.capture_errors import explain
from gpuwidget.cuda.device_name import CUDA_DEVICES, Device, DeviceLike, cuda_index, current
from gpuwidget.cuda.events import Event
from gpuwidget.cuda.native_stream import NativeStream
from gpuwidget.cuda.stream_choice import BaseStream, StreamScope, as_native, choose, current_native
from gpuwidget.cuda.synchronization import wait_for_device
from gpuwidget.errors import CudaError

_PRIORITY_BOUND = 2**31 - 1


class Stream(BaseStream):
    """A queue of device work that runs in order, and independently of every other stream.

    Inside ``with stream:`` it is the current stream, and its device is the current device.

    Parameters
    ----------
    device : gw.Device, str or int, optional
        By default the current device.
    priority : int
        Lower numbers are more urgent. One outside `priority_range` is clamped.

    Examples
    --------
    >>> x, side = gw.ones(3), gw.cuda.Stream()
    >>> side.wait_stream(gw.cuda.current_stream())  # x is ready only after this.
    >>> with side:
    ...     x += 1
    >>> side.synchronize()
    >>> x.tolist()
    [2.0, 2.0, 2.0]
    """

    def __init__(self, device: DeviceLike = None, priority: int = 0) -> None:
        priority = max(-_PRIORITY_BOUND, min(operator.index(priority), _PRIORITY_BOUND))
        self._native = native_stream.create(cuda_index(device), priority)

    @classmethod
    def _wrap(cls, native: NativeStream) -> Self:
        stream = object.__new__(cls)
        stream._native = native
        return stream

    @property
    def device(self) -> Device:
        """The device that runs its work."""
        return CUDA_DEVICES[self._native.device]

    @property
    def cuda_stream(self) -> int:
        """The driver's handle, which is 0 for the default stream."""
        return self._native.handle

    @property
    def priority(self) -> int:
        """Its priority, after clamping. Lower numbers are more urgent."""
        return drivers.get_context(self._native.device).stream_priority(self._native.handle)

    @staticmethod
    def priority_range() -> tuple[int, int]:
        """Return the least and the most urgent priority of the current device."""
        return drivers.get_context(current.index).priority_range()

    def wait_event(self, event: Event) -> None:
        """Make this stream's future work wait for the event's latest record. The host goes on."""
        event.wait(self)

    def wait_stream(self, stream: Stream) -> None:
        """Make this stream's future work wait for all the work that `stream` holds now."""
        self.wait_event(Stream._wrap(as_native(stream)).record_event())

    def record_event(self, event: Event | None = None) -> Event:
        """Record `event` in this stream, or a new event if none is given, and return it."""
        event = Event() if event is None else event
        event.record(self)
        return event

    def query(self) -> bool:
        """Return whether all the work in the stream is done."""
        try:
            with releases.sparing_others():
                return drivers.get_context(self._native.device).query_stream(self._native.handle)
        except CudaError as error:
            raise explain(error, "Stream.query()") from None

    def synchronize(self) -> None:
        """Wait until all the work in the stream is done.

        Raises
        ------
        KernelFault
            If a kernel has faulted.
        CudaError
            If the stream is being captured. That spoils the capture.
        """
        context = drivers.get_context(self._native.device)
        wait_for_device("Stream.synchronize()", context.synchronize_stream, self._native.handle)

    @property
    def __cuda_stream__(self) -> Callable[[], tuple[int, int]]:
        if drivers.backend() == "virtual":
            raise AttributeError(
                "A virtual stream is not a CUDA stream that other libraries can use."
            )
        return lambda: (0, self.cuda_stream)

    def __enter__(self) -> Self:
        self._enter(self._native)
        return self

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Stream):
            return NotImplemented
        return self._native.key == other._native.key

    def __hash__(self) -> int:
        return hash(self._native.key)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.cuda_stream:#x} on {self.device}>"


class ExternalStream(Stream):
    """A `Stream` that someone else made, and still owns.

    Destroy it only after the tensors that it used are gone and a synchronisation has followed.
    Another library's stream object needs no wrapping: pass it as it is, and it is kept alive for as
    long as is needed.

    Parameters
    ----------
    stream_ptr : int
        The ``cudaStream_t``.
    device : gw.Device, str or int, optional
        The stream's device. By default it is the current one.

    Raises
    ------
    ValueError
        If the handle is negative, or does not fit in 64 bits.
    """

    def __init__(self, stream_ptr: int, device: DeviceLike = None) -> None:
        handle = operator.index(stream_ptr)
        if not 0 <= handle < 2**64:
            raise ValueError(
                f"{handle} is not a stream's handle. Pass the `cudaStream_t` as an int."
            )
        self._native = native_stream.borrow(cuda_index(device), handle)


def get_stream_from_external(data_ptr: int, device: DeviceLike = None) -> Stream:
    """Return an `ExternalStream` for the ``cudaStream_t`` `data_ptr`, which is on `device`."""
    return ExternalStream(data_ptr, device)


def current_stream(device: DeviceLike = None) -> Stream:
    """Return this thread's current stream on `device`, by default the current device."""
    return Stream._wrap(current_native(cuda_index(device)))


def default_stream(device: DeviceLike = None) -> Stream:
    """Return the stream that is current at first on `device`, by default the current device."""
    return Stream._wrap(native_stream.default(cuda_index(device)))


def set_stream(stream: Stream | None) -> None:
    """Make `stream` and its device current for this thread. None changes nothing."""
    native = as_native(stream)
    choose(native, native.device)


class StreamContext(StreamScope):
    """Make a stream and its device current inside a ``with`` block.

    Parameters
    ----------
    stream : Stream or None
        None changes nothing.

    Attributes
    ----------
    stream : Stream or None
        The stream that was given.
    """

    def __init__(self, stream: Stream | None) -> None:
        self.stream = stream

    def __enter__(self) -> None:
        self._enter(as_native(self.stream))


def stream(stream: Stream | None) -> StreamContext:
    """Make `stream` and its device current inside a ``with`` block. None changes nothing.

    Examples
    --------
    >>> side = gw.cuda.Stream()
    >>> with gw.cuda.stream(side):
    ...     gw.cuda.current_stream() == side
    True
    """
    return StreamContext(stream)
