"""The libraries as files: which symbols each has, and finding one that is loaded."""

from __future__ import annotations

import contextlib
import ctypes
import os
import sys
from pathlib import Path

from gpuwidget.libraries.api import Api
from gpuwidget.libraries.table import is_drivers, text_at, words_at

DRIVER, NVML = "libcuda.so.1", "libnvidia-ml.so.1"

# With --default-stream per-thread, the headers add one of these to a call's name.
PER_THREAD_SUFFIXES = ("_ptds", "_ptsz")


def library_names(api: Api) -> tuple[str, str, str]:
    return DRIVER, f"libcudart.so.{api.release // 1000}", NVML


def library_files(api: Api, with_absent: bool, needs: str = "") -> dict[str, bytes]:
    from gpuwidget.libraries.elf import shared_library

    exports = library_symbols(api, with_absent)
    return {name: shared_library(name, symbols, needs) for name, symbols in exports.items()}


def library_symbols(api: Api, with_absent: bool) -> dict[str, list[str]]:
    """Without the calls that the virtual GPU lacks, a linker names those that a program makes."""
    exports: dict[str, list[str]] = {name: [] for name in library_names(api)}
    driver, runtime, nvml = exports.values()
    for symbol in (*api.symbols, *(api.absent if with_absent else ())):
        if symbol.startswith("nvml"):
            nvml.append(symbol)
        else:
            spellings = (symbol + suffix for suffix in ("", *PER_THREAD_SUFFIXES))
            (driver if is_drivers(symbol) else runtime).extend(spellings)
    return exports


def loaded(name: str) -> ctypes.CDLL | None:
    if sys.platform == "win32":
        return ctypes.CDLL(name) if ctypes.WinDLL("kernel32").GetModuleHandleW(name) else None
    with contextlib.suppress(OSError):
        return ctypes.CDLL(name, os.RTLD_NOLOAD)
    return None


def path_of(name: str) -> Path:
    """Of a library that is loaded. Its handle points to the loader's record: a base, then this."""
    return Path(text_at(words_at(ctypes.CDLL(name)._handle, 2)[1]))
