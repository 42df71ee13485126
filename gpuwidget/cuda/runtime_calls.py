"""The calls of CUDA's runtime that `torch.cuda.cudart()` and `paddle.cuda.cudart()` offer.

Each reaches the driver in use. As in C, a failure is a returned status: pass it to
`gw.cuda.check_error`.
"""

# ruff: noqa: N801, N802 - these are CUDA's names

from __future__ import annotations

import ctypes
from collections.abc import Callable
from enum import IntEnum

from gpuwidget import drivers
from gpuwidget.cuda import native_stream, releases
from gpuwidget.cuda.device_name import current
from gpuwidget.cuda.memory import mem_get_info
from gpuwidget.drivers.contract import Context
from gpuwidget.drivers.error_words import error_text
from gpuwidget.errors import CudaError, Status

__all__ = [
    "cudaError",
    "cudaGetErrorString",
    "cudaHostRegister",
    "cudaHostUnregister",
    "cudaMemGetInfo",
    "cudaProfilerStart",
    "cudaProfilerStop",
    "cudaStreamCreate",
    "cudaStreamDestroy",
]

_created_streams: dict[int, native_stream.NativeStream] = {}


class cudaError(IntEnum):
    """The status of a call that worked. Any other status is returned as a plain int.

    Attributes
    ----------
    success
        It equals 0.
    """

    success = 0


def _status_of(call: Callable[[Context], object]) -> int:
    try:
        with releases.sparing_others():
            call(drivers.get_context(current.index))
    except CudaError as error:
        return error.code
    return cudaError.success


def cudaGetErrorString(error: int) -> str:
    """Return CUDA's wording for the status `error`."""
    return error_text(int(error))


def cudaMemGetInfo(device: int) -> tuple[int, int]:
    """Return the free and the total bytes of the device with the index `device`."""
    return mem_get_info(device)


def cudaHostRegister(ptr: int, size: int, flags: int) -> int:
    """Pin `size` bytes of host memory at `ptr`, with CUDA's `flags`, and return a status."""
    if ptr <= 0 or size <= 0:
        return int(Status.INVALID_VALUE)
    return _status_of(lambda context: context.register_host(ptr, size, flags))


def cudaHostUnregister(ptr: int) -> int:
    """Undo the `cudaHostRegister` of the address `ptr`, and return a status."""
    return _status_of(lambda context: context.unregister_host(ptr))


def cudaStreamCreate(ptr: int) -> int:
    """Write the handle of a new stream to the address `ptr`, and return a status.

    That stream and the default stream wait for each other.
    """

    def create(context: Context) -> None:
        stream = native_stream.create(current.index, priority=0, blocking=True)
        _created_streams[stream.handle] = stream
        ctypes.c_size_t.from_address(ptr).value = stream.handle

    return _status_of(create) if ptr > 0 else int(Status.INVALID_VALUE)


def cudaStreamDestroy(stream: int) -> int:
    """Destroy a `stream` that `cudaStreamCreate` made, and return a status.

    It goes once no tensor's memory depends on it.
    """
    if _created_streams.pop(stream, None) is None:
        return int(Status.INVALID_HANDLE)
    releases.run_pending()
    return cudaError.success


def cudaProfilerStart() -> int:
    """Do as `gw.cuda.profiler.start` does, and return a status."""
    return _status_of(lambda context: context.set_profiling(True))


def cudaProfilerStop() -> int:
    """Do as `gw.cuda.profiler.stop` does, and return a status."""
    return _status_of(lambda context: context.set_profiling(False))
