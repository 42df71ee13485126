"""The compilers, by the names that choose them."""

from __future__ import annotations

from gpuwidget.compiler.choice import chosen_compiler
from gpuwidget.compiler.clang.toolchain import Clang
from gpuwidget.compiler.nvrtc_toolchain import Nvrtc
from gpuwidget.compiler.toolchain import Toolchain

TOOLCHAINS: dict[str, Toolchain] = {"nvrtc": Nvrtc(), "clang": Clang()}


def chosen_toolchain() -> Toolchain:
    return TOOLCHAINS[chosen_compiler()]
