"""Access to CUDA's runtime calls, and their statuses as exceptions."""

from __future__ import annotations

from types import ModuleType

from gpuwidget.cuda import runtime_calls
from gpuwidget.errors import CudaError


def cudart() -> ModuleType:
    """Return the module of CUDA's runtime calls, such as ``cudaHostRegister``.

    As in C, a failure is a returned status. Pass that to `check_error`.
    """
    return runtime_calls


def check_error(res: int) -> None:
    """Turn `res`, a status that a call of `cudart` returned, into an exception.

    Raises
    ------
    CudaError
        Unless the status is 0, which is success.

    Examples
    --------
    >>> gw.cuda.check_error(gw.cuda.cudart().cudaStreamDestroy(12345))
    Traceback (most recent call last):
    gpuwidget.errors.CudaError: CUDA error 400: invalid resource handle
    """
    if int(res) != 0:
        raise CudaError(int(res), text=runtime_calls.cudaGetErrorString(res))
