"""Find and run the Clang inside the ziglang wheel, and find the headers that come with it."""

from __future__ import annotations

import functools
import importlib.util
import os
import subprocess
import sys
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path

from gpuwidget.compiler.clang.diagnostics import as_log
from gpuwidget.compiler.toolchain import RejectedSource
from gpuwidget.errors import INSTALL_CLANG, CompileError

# Clang would search these too, and take the host's headers for the device's.
_SEARCH_PATHS = ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "CCC_OVERRIDE_OPTIONS")

# Kernels are built as if on this host everywhere, so a source means the same on every laptop.
HOST = "x86_64-linux-musl"
_HEADER_FOLDERS = (
    *("libcxx/include", "libcxxabi/include", "include"),
    *(f"libc/include/{name}" for name in (HOST, "generic-musl", "x86-linux-any", "any-linux-any")),
)
_LIBCXX_FEATURES = (
    "FILESYSTEM LOCALIZATION MONOTONIC_CLOCK MUSL_LIBC RANDOM_DEVICE TERMINAL THREADS UNICODE "
    "WIDE_CHARACTERS"
)
# The wheel's libc++ has no __config_site, which would say these.
LIBCXX_MACROS = (
    *(f"-D_LIBCPP_HAS_{feature}=1" for feature in _LIBCXX_FEATURES.split()),
    "-D_LIBCPP_ABI_NAMESPACE=__1",
    "-D_LIBCPP_ABI_VERSION=1",
    "-D_LIBCPP_ASSERTION_SEMANTIC_DEFAULT=_LIBCPP_ASSERTION_SEMANTIC_IGNORE",
    "-D_LIBCPP_DISABLE_VISIBILITY_ANNOTATIONS",
    "-D_LIBCPP_HARDENING_MODE=_LIBCPP_HARDENING_MODE_NONE",
    "-D_LIBCPP_PSTL_BACKEND_SERIAL",
)


@functools.cache
def executable() -> Path:
    """Zig's. Its commands ``clang``, ``cc`` and ``c++`` are Clang."""
    package = importlib.util.find_spec("ziglang")
    if package is None or package.origin is None:
        raise CompileError(
            f"Kernels cannot be compiled, because Clang is not installed. {INSTALL_CLANG}"
        )
    return Path(package.origin).with_name("zig.exe" if sys.platform == "win32" else "zig")


@functools.cache
def release() -> str:
    """The wheel's, which is quicker to learn than Clang's."""
    executable()
    return metadata.version("ziglang")


@functools.cache
def version() -> str:
    return run(["-dumpversion"])[0].strip()


def header_folders() -> list[Path]:
    """Those of libc++, of Clang itself and of `HOST`'s C library, in the order of the search."""
    return [executable().parent / "lib" / folder for folder in _HEADER_FOLDERS]


def run(arguments: Sequence[str], given: str = "") -> tuple[str, str]:
    """Its output and its log. Raises `RejectedSource`."""
    environment = {name: value for name, value in os.environ.items() if name not in _SEARCH_PATHS}
    try:
        done = subprocess.run(
            [executable(), "clang", *arguments],
            input=given.encode(),
            capture_output=True,
            env=environment,
        )
    except (OSError, ValueError) as cause:
        raise CompileError(f"Clang did not start ({cause}). {INSTALL_CLANG}") from cause
    output, log = (
        stream.decode(errors="replace").replace("\r\n", "\n")
        for stream in (done.stdout, done.stderr)
    )
    if done.returncode:
        raise RejectedSource(as_log(log) or f"error: Clang ended with status {done.returncode}")
    return output, as_log(log)
