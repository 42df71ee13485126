"""The calls into NVRTC."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import sys
from collections.abc import Iterator, Mapping, Sequence
from importlib import metadata
from typing import Any

from gpuwidget.compiler.toolchain import Binary, RejectedSource
from gpuwidget.errors import INSTALL_CLANG, CompileError


@functools.cache
def _bindings() -> Any:
    try:
        from cuda.bindings import __version__, nvrtc

        if __version__.startswith("12."):
            _load_nvrtc_12()
        nvrtc.nvrtcVersion()
    except (ImportError, OSError, RuntimeError) as cause:
        remedy = (
            "NVIDIA does not publish it for macOS, where Clang takes its place."
            if sys.platform == "darwin"
            else "Install it with `pip install cuda-bindings nvidia-cuda-nvrtc`, or use Clang."
        )
        raise CompileError(
            f"Kernels cannot be compiled, because NVRTC did not load ({cause}). {remedy} "
            f"{INSTALL_CLANG}"
        ) from cause
    return nvrtc


def _load_nvrtc_12() -> None:
    """The bindings take one that is loaded, or else the newest: CUDA 13's, which is there too."""
    for distribution in metadata.distributions(name="nvidia-cuda-nvrtc-cu12"):
        for file in distribution.files or ():
            if file.name in ("libnvrtc.so.12", "nvrtc64_120_0.dll"):
                ctypes.CDLL(str(file.locate()))
                return


def _call(name: str, *arguments: Any) -> Any:
    status, *values = getattr(_bindings(), name)(*arguments)
    if status != 0:
        raise CompileError(f"{name} failed with {status.name}.")
    return values[0] if len(values) == 1 else values


@functools.cache
def version() -> tuple[int, int]:
    major, minor = _call("nvrtcVersion")
    return major, minor


@functools.cache
def architectures() -> tuple[int, ...]:
    """The compute capabilities that this NVRTC builds for, such as 75 for sm_75."""
    return tuple(sorted(_call("nvrtcGetSupportedArchs")))


def compile_program(
    source: str,
    name: str,
    architecture: str,
    options: Sequence[str],
    expressions: Sequence[str],
    headers: Mapping[str, str],
) -> Binary:
    """Build PTX for an architecture such as ``compute_80``, or a CUBIN for one like ``sm_80``."""
    texts, names = [text.encode() for text in headers.values()], [each.encode() for each in headers]
    program = _call("nvrtcCreateProgram", source.encode(), name.encode(), len(names), texts, names)
    try:
        for expression in expressions:
            _call("nvrtcAddNameExpression", program, expression.encode())
        flags = [flag.encode() for flag in (f"--gpu-architecture={architecture}", *options)]
        with _keeping_the_stack_limit():
            (status,) = _bindings().nvrtcCompileProgram(program, len(flags), flags)
        log = _read(program, "ProgramLog").rstrip(b"\0").decode(errors="replace")
        if status != 0:
            raise RejectedSource(log or status.name)
        if architecture.startswith("compute_"):
            image = _read(program, "PTX").rstrip(b"\0")
        else:
            image = _read(program, "CUBIN")
        symbols = {
            expression: _call("nvrtcGetLoweredName", program, expression.encode()).decode()
            for expression in expressions
        }
        return Binary(image, symbols, log)
    finally:
        _call("nvrtcDestroyProgram", program)


@contextlib.contextmanager
def _keeping_the_stack_limit() -> Iterator[None]:
    """NVRTC lifts the process's limit while it works, and after some errors leaves it so.

    A program that inherited no limit would take all memory for an endless recursion.
    """
    if sys.platform != "linux":
        yield
        return
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_STACK)
    try:
        yield
    finally:
        if soft != hard:
            resource.setrlimit(resource.RLIMIT_STACK, (soft, hard))


def _read(program: Any, product: str) -> bytes:
    buffer = bytearray(_call(f"nvrtcGet{product}Size", program))
    _call(f"nvrtcGet{product}", program, buffer)
    return bytes(buffer)
