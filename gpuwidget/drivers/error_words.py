"""The name and the text of any of CUDA's statuses, as far as this machine can tell them."""

from __future__ import annotations

import sys

from gpuwidget.errors import Status

_UNKNOWN = "unrecognized error code"

names_in_headers: dict[int, str] = {}
"""Filled in by whatever has read CUDA's headers, for where cuda-python is missing."""


def error_name(code: int) -> str:
    try:
        from cuda.bindings.runtime import cudaError_t
    except ImportError:
        return names_in_headers.get(code, f"CUDA error {code}")
    names = (name for name, value in cudaError_t.__members__.items() if value == code)
    return next(names, _UNKNOWN)


def error_text(code: int) -> str:
    if code in set(Status):
        return Status(code).text
    name = error_name(code)
    # On Windows with no driver, the runtime gives its bindings a null pointer, and they crash.
    if sys.platform != "linux" or not name.startswith("cudaError"):
        return name
    from cuda.bindings import runtime

    return str(runtime.cudaGetErrorString(runtime.cudaError_t(code))[1].decode())
