"""NVIDIA's maths library, which only a build for a card needs."""

from __future__ import annotations

import os
from pathlib import Path

from gpuwidget.compiler.headers import folders_in_wheel
from gpuwidget.errors import CompileError

_FILE = "libdevice/libdevice.10.bc"
_WHEELS = ("nvidia-nvvm", "nvidia-cuda-nvcc-cu12")


def find_libdevice() -> Path:
    in_wheels = [folder for wheel in _WHEELS for folder, _ in folders_in_wheel(wheel, _FILE)]
    toolkits = *map(os.environ.get, ("CUDA_HOME", "CUDA_PATH")), "/usr/local/cuda"
    for folder in (*in_wheels, *(Path(toolkit, "nvvm") for toolkit in toolkits if toolkit)):
        if (folder / _FILE).is_file():
            return folder / _FILE
    raise CompileError(
        "On a card, Clang takes maths functions such as expf from NVIDIA's libdevice, which was "
        "not found. Install it with `pip install nvidia-nvvm`, or set GPUWIDGET_COMPILER=nvrtc."
    )
