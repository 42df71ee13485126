"""Which compiler the user asks for, from the environment or from `gw.configure`."""

from __future__ import annotations

import functools
import importlib.util
import os

from gpuwidget.compiler import nvrtc
from gpuwidget.errors import CompileError

VARIABLE = "GPUWIDGET_COMPILER"


def choose_compiler(name: object) -> None:
    """For the sources that are read from now on, here and in the processes that this one starts."""
    os.environ[VARIABLE] = checked_compiler(name, "compiler")


def checked_compiler(value: object, origin: str) -> str:
    name = str(value).strip().lower()
    if name not in ("auto", "nvrtc", "clang"):
        raise ValueError(f"{origin} is {value!r}, but must be 'auto', 'nvrtc' or 'clang'.")
    return name


def asked_compiler() -> str:
    return checked_compiler(os.environ.get(VARIABLE, "").strip() or "auto", VARIABLE)


def chosen_compiler() -> str:
    """``"nvrtc"`` or ``"clang"``. It need not be installed."""
    name = asked_compiler()
    return _automatic() if name == "auto" else name


@functools.cache
def _automatic() -> str:
    try:
        nvrtc.version()
    except CompileError:
        # With neither, NVRTC's error says why it did not load, and how to get each.
        return "clang" if importlib.util.find_spec("ziglang") else "nvrtc"
    return "nvrtc"
