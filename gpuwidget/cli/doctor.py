"""Say which back end is in use and why, what is installed, and what to fix.

Compiles and runs one small kernel. Exits with 1 if it found something to fix. Having no card is
not such a thing.
"""

from __future__ import annotations

import argparse
import platform
import re
import shutil
import textwrap
import warnings
from collections.abc import Iterator
from importlib import metadata
from typing import NamedTuple

from gpuwidget.errors import CompileError, CudaError, OutOfMemoryError

_PACKAGES = re.compile(
    r"cuda-bindings|nvidia-cuda-(nvrtc|runtime|cccl|crt|nvcc)(-cu12)?|nvidia-ml-py|"
    r"ziglang|llvmlite|numpy|anywidget|ipywidgets|ipykernel|jupyterlab|torch|cupy.*|paddlepaddle.*"
)
_TRIAL = """
#include <cuda_fp16.h>
__global__ void trial(float* out) { out[threadIdx.x] = __float2half(threadIdx.x); }
"""
_LABEL_COLUMNS = 11


class _Finding(NamedTuple):
    label: str
    text: str
    is_problem: bool = False


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It takes none."""


def run(arguments: argparse.Namespace) -> int:
    problems = 0
    for section in (_system, _compiler, _back_end, _packages):
        for label, text, is_problem in section():
            problems += is_problem
            _show(label, f"PROBLEM: {text}" if is_problem else text)
    print(f"\nProblems to fix: {problems}." if problems else "\nEverything works.")
    return int(problems > 0)


def _show(label: str, text: str) -> None:
    width = max(shutil.get_terminal_size().columns - _LABEL_COLUMNS, 40)
    for paragraph in text.splitlines():
        for line in textwrap.wrap(paragraph, width, break_long_words=False, break_on_hyphens=False):
            print(f"{label:{_LABEL_COLUMNS}}{line}", flush=True)
            label = ""


def _system() -> Iterator[_Finding]:
    yield _Finding(
        "gpuwidget",
        f"{metadata.version('gpuwidget')} with Python {platform.python_version()} on "
        f"{platform.system()} {platform.machine()}",
    )


def _compiler() -> Iterator[_Finding]:
    from gpuwidget.compiler.choice import reason_for_compiler
    from gpuwidget.compiler.toolchains import chosen_toolchain

    try:
        name, built_for = chosen_toolchain().describe(), chosen_toolchain().architectures()
    except (CompileError, ValueError) as error:
        yield _Finding("Compiler", str(error), is_problem=True)
    else:
        cards = f"sm_{built_for[0]} to sm_{built_for[-1]}"
        yield _Finding("Compiler", f"{name}, which builds for {cards}. {reason_for_compiler()}")


def _back_end() -> Iterator[_Finding]:
    from gpuwidget import drivers
    from gpuwidget.drivers.selection import reason_for_backend

    try:
        with warnings.catch_warnings(record=True) as complaints:
            warnings.filterwarnings("always", "Using the virtual GPU")
            driver = drivers.get_driver()
    except (CudaError, ValueError) as error:
        cause = error.detail if isinstance(error, CudaError) else str(error)
        yield _Finding("Back end", cause, is_problem=True)
        return
    has_unusable_card = any(reason_for_backend() in str(each.message) for each in complaints)
    yield _Finding("Back end", f"{driver.backend}. {reason_for_backend()}", has_unusable_card)
    if driver.backend == "cuda":
        yield from _card_driver(driver.version())
    for index in range(driver.device_count()):
        facts = driver.properties(index)
        yield _Finding(
            f"cuda:{index}",
            f"{facts.name}, capability {facts.major}.{facts.minor}, "
            f"{facts.total_memory / 2**30:.3g} GiB; kernels are built for "
            f"{driver.architecture(index)}",
        )
    yield _trial()


def _card_driver(version: tuple[int, int]) -> Iterator[_Finding]:
    from gpuwidget.drivers.nvidia.nvml import Nvml

    nvml = Nvml()
    release = nvml.driver_release()
    yield _Finding("Driver", "{}CUDA {}.{}".format(f"{release}, for " if release else "", *version))
    yield _Finding("Telemetry", nvml.problem or "NVML works", nvml.problem is not None)


def _trial() -> _Finding:
    import gpuwidget as gw

    try:
        out = gw.empty([32])
        gw.compile(_TRIAL).trial[1, 32](out)
        values = out.numpy().tolist()
    except (CompileError, CudaError, OutOfMemoryError, ValueError) as error:
        return _Finding("Trial", f"A kernel did not run. {error}", is_problem=True)
    if values != list(range(32)):
        text = f"A kernel wrote {values}, and not 0 to 31. Please report this, with this output."
        return _Finding("Trial", text, is_problem=True)
    return _Finding("Trial", f"A kernel was compiled, and ran correctly on {out.device}")


def _packages() -> Iterator[_Finding]:
    found = {
        f"{name}=={each.version}"
        for each in metadata.distributions()
        if _PACKAGES.fullmatch(name := (each.name or "").lower().replace("_", "-"))
    }
    yield _Finding("Packages", " ".join(sorted(found)))
