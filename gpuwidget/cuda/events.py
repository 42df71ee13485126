"""Events, which order streams and time them."""

from __future__ import annotations

import threading
import weakref
from functools import partial

from gpuwidget import drivers
from gpuwidget.cuda import releases, stopwatch
from gpuwidget.cuda.capture import Capture, capture_of
from gpuwidget.cuda.capture_errors import explain
from gpuwidget.cuda.device_name import CUDA_DEVICES, Device, DeviceLike, DeviceType
from gpuwidget.cuda.native_stream import NativeStream
from gpuwidget.cuda.stream_choice import BaseStream, as_native
from gpuwidget.cuda.synchronization import wait_for_device
from gpuwidget.drivers.contract import Context
from gpuwidget.errors import CudaError, Status


class Event:
    """A mark in a stream, which other streams and the host can wait for.

    Its first record binds it to that stream's device.

    Parameters
    ----------
    enable_timing : bool
        Whether to allow `elapsed_time`. Such an event, recorded in a capture, is recorded by each
        replay.
    blocking, interprocess : bool
        CUDA's flags of those names. An interprocess event cannot be timed.
    device : gw.Device or str
        Only its type counts, and only ``cuda`` events can be recorded.

    Examples
    --------
    >>> start, end = gw.cuda.Event(enable_timing=True), gw.cuda.Event(enable_timing=True)
    >>> start.record()
    >>> x = gw.ones(1000)
    >>> end.record()
    >>> end.synchronize()
    >>> start.elapsed_time(end) >= 0
    True
    """

    def __init__(
        self,
        enable_timing: bool = False,
        blocking: bool = False,
        interprocess: bool = False,
        *,
        device: DeviceLike = "cuda",
    ) -> None:
        self._type = DeviceType.CUDA if device is None or device == "cuda" else Device(device).type
        self._timing, self._blocking, self._interprocess = enable_timing, blocking, interprocess
        self._device: int | None = None
        self._handle = 0
        self._capture: Capture | None = None
        # A record that each replay repeats cannot also order the graph's nodes; this twin does.
        self._twin = 0
        self._record_number = -1
        self._recording = threading.RLock()

    @property
    def device_type(self) -> DeviceType:
        """The kind of device that it was made for."""
        return self._type

    @property
    def device(self) -> Device | None:
        """The device that it was recorded on, or None before the first record."""
        return None if self._device is None else CUDA_DEVICES[self._device]

    @property
    def cuda_event(self) -> int:
        """The driver's handle, or 0 before the first record."""
        return self._handle

    @property
    def was_recorded(self) -> bool:
        """Whether it has ever been recorded."""
        return self._device is not None

    def record(self, stream: BaseStream | None = None) -> None:
        """Mark the end of the work that a stream holds now.

        Parameters
        ----------
        stream : Stream, optional
            By default the current stream.

        Raises
        ------
        RuntimeError
            If the event belongs to another device, or is not a ``cuda`` event.
        CudaError
            If it was made with both `enable_timing` and `interprocess`.
        """
        if self._type is not DeviceType.CUDA:
            raise RuntimeError(
                f"A {self._type} event cannot be recorded: only cuda devices have streams. "
                "Create it with device='cuda'."
            )
        native = as_native(stream)
        with self._recording:
            if self._device not in (None, native.device):
                raise RuntimeError(
                    f"The event belongs to cuda:{self._device}, so it cannot be recorded on a "
                    f"stream of cuda:{native.device}. Use one event for each device."
                )
            try:
                self._record(native)
            except CudaError as error:
                raise explain(error, "Event.record()") from None

    def record_once(self, stream: BaseStream | None = None) -> None:
        """Do as `record` does with `stream`, unless the event has been recorded before."""
        with self._recording:
            if not self.was_recorded:
                self.record(stream)

    def wait(self, stream: BaseStream | None = None) -> None:
        """Make the future work of `stream`, by default the current one, wait for the event.

        The host goes on. An event that was never recorded holds up nothing.
        """
        native = as_native(stream)
        if self._device is None:
            return
        wait = drivers.get_context(native.device).wait_event
        handles = native.handle, self._ordering_handle()
        try:
            if self._is_in_capture():
                wait(*handles)
            else:
                stopwatch.run_logged("wait", "event", native, wait, handles, self._record_number)
        except CudaError as error:
            raise explain(error, "Waiting for an event or a stream") from None

    def query(self) -> bool:
        """Return whether the work before the latest record is done. With no record, it is."""
        try:
            if self._device is None:
                return True
            with releases.sparing_others():
                return self._context().query_event(self._ordering_handle())
        except CudaError as error:
            raise explain(error, "Event.query()") from None

    def synchronize(self) -> None:
        """Wait until the work before the latest record is done.

        Raises
        ------
        KernelFault
            If a kernel has faulted.
        """
        if self._device is not None:
            wait = self._context().synchronize_event
            wait_for_device("Event.synchronize()", wait, self._ordering_handle())

    def elapsed_time(self, end_event: Event) -> float:
        """Return the milliseconds from this event to `end_event`.

        On the virtual GPU that is the CPU's time, which says nothing about a card's speed.

        Raises
        ------
        RuntimeError
            Unless both events were made with `enable_timing` and are on one device.
        CudaError
            Unless both have been recorded and are finished. Call ``end_event.synchronize()`` first.
        """
        if not (self._timing and end_event._timing):
            raise RuntimeError("elapsed_time() needs both events made with enable_timing=True.")
        if not (self.was_recorded and end_event.was_recorded):
            raise CudaError(Status.INVALID_HANDLE, "elapsed_time() needs both events recorded.")
        if self._device != end_event._device:
            raise RuntimeError(
                f"elapsed_time() needs both events on one device, not on {self.device} and "
                f"{end_event.device}."
            )
        if not (self.query() and end_event.query()):
            raise CudaError(
                Status.NOT_READY,
                "elapsed_time() needs both events finished. Call end_event.synchronize() first.",
            )
        with releases.sparing_others():
            return self._context().elapsed_ms(self._handle, end_event._handle)

    def __repr__(self) -> str:
        where = f"{self._handle:#x} on {self.device}" if self.was_recorded else "never recorded"
        return f"<{type(self).__name__} {where}>"

    def _context(self) -> Context:
        assert self._device is not None
        return drivers.get_context(self._device)

    def _record(self, stream: NativeStream) -> None:
        context, capture = drivers.get_context(stream.device), capture_of(stream)
        handle = self._handle or self._create(context, self._timing)
        if capture is None:
            record, handles = context.record_event, (handle, stream.handle)
            self._record_number = stopwatch.run_logged("record", "event", stream, record, handles)
        elif self._timing:
            self._twin = self._twin or self._create(context, timing=False)
            context.record_event(handle, stream.handle, external=True)
            context.record_event(self._twin, stream.handle)
            capture.keep(self)
        else:
            context.record_event(handle, stream.handle)
        self._handle, self._device, self._capture = handle, stream.device, capture

    def _create(self, context: Context, timing: bool) -> int:
        if timing and self._interprocess:
            raise CudaError(
                Status.INVALID_VALUE,
                "An event cannot have both enable_timing and interprocess. Use two events.",
            )
        releases.run_queued()
        handle = context.create_event(timing, self._blocking, self._interprocess)
        weakref.finalize(self, releases.later, partial(context.destroy_event, handle))
        return handle

    def _ordering_handle(self) -> int:
        return self._twin if self._timing and self._is_in_capture() else self._handle

    def _is_in_capture(self) -> bool:
        return self._capture is not None and self._capture.is_open()
