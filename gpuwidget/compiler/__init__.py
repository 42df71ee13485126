"""CUDA C++ to PTX or CUBIN, through NVRTC or Clang. Needs neither a card nor a driver."""

from gpuwidget.compiler.build import build
from gpuwidget.compiler.sources import SOURCE_NAME, Source
from gpuwidget.compiler.toolchain import Binary

__all__ = ["SOURCE_NAME", "Binary", "Source", "build"]
