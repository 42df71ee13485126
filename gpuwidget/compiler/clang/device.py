"""Build the device's side of a CUDA source with Clang: to LLVM's IR, and from that to PTX."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from gpuwidget.compiler.clang import llvm_ir, wheel
from gpuwidget.compiler.clang.alignment import TYPE_TAGS, with_types_alignments
from gpuwidget.compiler.clang.copies import VECTOR_BYTES, with_copies_in_pieces

HEADERS = Path(__file__).with_name("include")
"""The folder of <cuda_fp16.h> and its like."""
BUILT_INS = HEADERS / "gpuwidget_device" / "all.h"
"""What every source includes first. Beside a host's C library, define ``__GW_HAS_HOST_CODE``."""

# The oldest PTX that each architecture can have, since a driver refuses any newer than itself.
PTX_VERSIONS = {75: 80, 80: 80, 86: 80, 87: 80, 89: 80, 90: 80, 100: 86, 103: 88, 120: 87, 121: 88}
OLDEST_CUDA = 12
"""The release of the first driver that takes any of those."""


def for_front_end(*flags: str) -> list[str]:
    return [word for flag in flags for word in ("-Xclang", flag)]


# An installed toolkit is not looked for, since its release would change what Clang makes.
LANGUAGE = ("-x", "cuda", "-nocudainc", "-nocudalib", f"--cuda-path={HEADERS}")
LENIENCE = (
    *("-Wno-error=c++11-narrowing", "-Wno-register", "-Wno-error=return-mismatch"),
    *("-Wno-cuda-compat", "-Wno-pass-failed", "-fno-strict-aliasing", "-fno-strict-return"),
    # A shuffle is often given a variable that only the source lane has set.
    *for_front_end("-no-enable-noundef-analysis"),
)
"""What NVIDIA's compilers let through, and CUDA code therefore does."""

_FRONT_END = (
    *(*TYPE_TAGS, "-fno-jump-tables", "-fdebug-compilation-dir=."),
    *("-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm", "-o", "-"),
)
_FOR_DEBUGGING = (
    *("-O0", "-g", "-fstandalone-debug", "-ffp-contract=off"),
    # Only a front end that expects optimisation keeps the names of variables that nothing uses.
    *for_front_end("-O1", "-disable-lifetime-markers", "-fno-inline", "-gkey-instructions"),
)
_DEBUG_PASSES = {"always-inline", "sroa", "globaldce"}
_TO_PTX = ("-disable-llvm-passes", "-fno-dwarf-directory-asm", "-fno-verbose-asm", "-S")


def capability_of(architecture: str) -> str:
    return architecture.partition("_")[2]


def device_flags(architecture: str) -> list[str]:
    """For the device's pass, whether it is to preprocess or to compile."""
    gpu = f"--cuda-gpu-arch=sm_{capability_of(architecture)}"
    return [*LANGUAGE, *LENIENCE, "--cuda-device-only", gpu, f"--cuda-feature={_ptx(architecture)}"]


def is_users(path: str) -> bool:
    return not path.startswith((str(HEADERS), str(wheel.executable().parent)))


def compile_device(
    arguments: Sequence[str],
    architecture: str,
    debug: bool,
    is_listed: Callable[[str], bool] = is_users,
) -> tuple[str, str]:
    """The PTX and the warnings. `arguments` name the source, its headers and the host.

    A debug build is not optimised, but its variables are in registers, like those of nvcc -G.
    Code that is inlined from a file that is not listed belongs to the line that called it.
    """
    level = _FOR_DEBUGGING if debug else ("-O3", "-gline-tables-only")
    code, log = wheel.run([*device_flags(architecture), *level, *arguments, *_FRONT_END])
    code = llvm_ir.with_static_variables_kept(with_types_alignments(code))
    code = (_promoted if debug else _optimised)(code, architecture)
    # The inspector's advice reads the arithmetic, in which `i < 4` must not become `i <= 3`.
    effort = ["-O0", *_for_llvm("-combiner-disabled")] if debug else ["-O3"]
    code = llvm_ir.attributed_to_callers(code, is_listed)
    return _from_ir(code, architecture, [*effort, *_TO_PTX]), log


def _optimised(code: str, architecture: str) -> str:
    # Otherwise a printf is copied into the branches around it, and a warp's text changes order.
    code = re.sub(r"(?m)^declare .*@vprintf\(ptr, ptr\)", r"\g<0> convergent", code)
    wishes = _for_llvm("-pick-merged-source-locations", "-enable-memcpyopt-without-libcalls")
    code = _from_ir(code, architecture, ["-O3", *wishes, "-emit-llvm"])
    return with_copies_in_pieces(code, VECTOR_BYTES)


def _promoted(code: str, architecture: str) -> str:
    code = llvm_ir.without_lines_for_implied_jumps(with_copies_in_pieces(code, VECTOR_BYTES))
    code = llvm_ir.with_linkage_names(llvm_ir.with_variables_pinned(code))
    others = _for_llvm(f"-opt-disable={','.join(sorted(_passes() - _DEBUG_PASSES))}")
    return with_copies_in_pieces(_from_ir(code, architecture, ["-O1", *others, "-emit-llvm"]), 1)


def _for_llvm(*flags: str) -> list[str]:
    return [word for flag in flags for word in ("-mllvm", flag)]


def _ptx(architecture: str) -> str:
    number = re.match(r"\d*", capability_of(architecture))
    return f"+ptx{PTX_VERSIONS.get(int((number and number[0]) or 0), 80)}"


def _from_ir(code: str, architecture: str, flags: Sequence[str]) -> str:
    return wheel.run([*_back_end(architecture), *flags, "-x", "ir", "-", "-o", "-"], code)[0]


def _back_end(architecture: str) -> list[str]:
    target = ["-triple", "nvptx64-nvidia-cuda", "-target-cpu", f"sm_{capability_of(architecture)}"]
    return ["-cc1", *target, "-target-feature", _ptx(architecture)]


@functools.cache
def _passes() -> frozenset[str]:
    """Clang cannot be told which passes to run, only which of its usual ones not to."""
    pipeline = _from_ir("", "sm_80", ["-O1", "-emit-llvm", *_for_llvm("-print-pipeline-passes")])
    return frozenset(re.findall(r"[\w-]+", re.sub(r"<.*?>", "", pipeline)))
