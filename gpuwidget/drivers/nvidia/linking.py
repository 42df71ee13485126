"""Link code whose kernels launch kernels with CUDA's device runtime."""

from __future__ import annotations

import ctypes
import os
import re
from pathlib import Path

from gpuwidget.compiler.headers import include_directories
from gpuwidget.drivers.nvidia.calls import check, cuda
from gpuwidget.errors import CompileError

_LIBRARY_FOLDERS = ("lib", "lib64", "lib/x64")
_LIBRARY_NAMES = ("libcudadevrt.a", "cudadevrt.lib")


def needs_device_runtime(image: bytes) -> bool:
    return re.search(rb"[\0 ]__cudaCDP2", image) is not None


def link_device_runtime(image: bytes) -> tuple[int, bytes]:
    """Like a call of the driver's, it needs a current context, and gives a status first."""
    kinds, library = cuda.CUjitInputType, os.fsencode(find_device_runtime())
    kind = kinds.CU_JIT_INPUT_CUBIN
    if not image.startswith(b"\x7fELF"):
        kind, image = kinds.CU_JIT_INPUT_PTX, image + b"\0"
    link = check(cuda.cuLinkCreate(0, [], []))
    try:
        check(cuda.cuLinkAddData(link, kind, image, len(image), b"", 0, [], []))
        check(cuda.cuLinkAddFile(link, kinds.CU_JIT_INPUT_LIBRARY, library, 0, [], []))
        status, address, nbytes = cuda.cuLinkComplete(link)
        check((status,))
        return status, ctypes.string_at(int(address), nbytes)
    finally:
        cuda.cuLinkDestroy(link)


def find_device_runtime() -> Path:
    folders = [each.parent / name for each in include_directories() for name in _LIBRARY_FOLDERS]
    for path in (folder / name for folder in folders for name in _LIBRARY_NAMES):
        if path.is_file():
            return path
    raise CompileError(
        f"A kernel that launches kernels needs {_LIBRARY_NAMES[0]}, which is not beside CUDA's "
        "headers. Install it with `pip install nvidia-cuda-runtime` or, for CUDA 12, "
        '`pip install "nvidia-cuda-runtime-cu12>=12.9"`.'
    )
