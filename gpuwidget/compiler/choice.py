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
    os.environ[VARIABLE] = _checked(name, "compiler")


def _checked(value: object, origin: str) -> str:
    name = str(value).strip().lower()
    if name not in ("auto", "nvrtc", "clang"):
        raise ValueError(f"{origin} is {value!r}, but must be 'auto', 'nvrtc' or 'clang'.")
    return name


def asked_compiler() -> str:
    return _checked(os.environ.get(VARIABLE, "").strip() or "auto", VARIABLE)


def chosen_compiler() -> str:
    """``"nvrtc"`` or ``"clang"``. It need not be installed."""
    name = asked_compiler()
    return _automatic() if name == "auto" else name


def reason_for_compiler() -> str:
    if asked_compiler() != "auto":
        return "It was asked for."
    return "It is the default." if chosen_compiler() == "nvrtc" else "NVRTC is not installed."


@functools.cache
def _automatic() -> str:
    try:
        nvrtc.version()
    except CompileError:
        # With neither, NVRTC's error says why it did not load, and how to get each.
        return "clang" if importlib.util.find_spec("ziglang") else "nvrtc"
    return "nvrtc"
