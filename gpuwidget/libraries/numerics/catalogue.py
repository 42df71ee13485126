"""The libraries that the virtual GPU has, and their files."""

from __future__ import annotations

from gpuwidget.libraries.files import loaded
from gpuwidget.libraries.loading import loaded_runtime
from gpuwidget.libraries.numerics import cublas, cufft, curand, cusparse
from gpuwidget.libraries.numerics.binding import bind
from gpuwidget.libraries.numerics.declarations import Library

LIBRARIES = (cublas.CUBLAS, cublas.CUBLAS_LT, curand.CURAND, cufft.CUFFT, cusparse.CUSPARSE)

_bound: set[Library] = set()


def library_named(name: str) -> Library:
    return next(library for library in LIBRARIES if library.name == name)


def file_name(library: Library) -> str:
    """Not NVIDIA's, whose own files PyTorch loads into the same process."""
    return f"libgpuwidget_{library.name}.so.1"


def on_load(is_program: bool) -> None:
    """boot.c calls this as each file is loaded, which is after libcudart has been."""
    for library in LIBRARIES:
        if library not in _bound and loaded(file_name(library)):
            _bound.add(library)
            bind(loaded_runtime(), library, file_name(library))
