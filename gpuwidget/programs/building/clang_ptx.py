"""What NVIDIA's tools do to a program's PTX and Clang does not: mark variables, and refuse code."""

from __future__ import annotations

import re
from collections.abc import Sequence

from gpuwidget.assembly.maths import instruction_for
from gpuwidget.assembly.outline import read_variables
from gpuwidget.compiler.declarations import mentioned_by, outline_of
from gpuwidget.compiler.toolchain import RejectedSource
from gpuwidget.libraries.code import MANAGED
from gpuwidget.programs.building.toolchain import Outcome

MANAGED_MARK = 'annotate("managed")'
"""What program.h makes of ``__managed__``."""

_MOST_SHARED_BYTES, _MOST_CONSTANT_BYTES = 48 * 1024, 64 * 1024
_SUPPLIED = re.compile(r"vprintf|__assertfail|malloc|free|__cudaCDP2\w+|cudaGraphSetConditional")
_ANNOTATIONS = re.compile(r"^@llvm\.global\.annotations = .*", re.M)
_ANNOTATED = re.compile(r"\{ ptr (?:addrspacecast \(ptr )?addrspace\(1\) @([\w$]+)")
_DECLARATION = r"(?m)^\s*(?:\.(?:visible|weak)\s+)?\.{}\s[^;=]*"


def with_managed(ptx: str, code: str) -> str:
    """`code` is the same source as LLVM's IR."""
    for name in _ANNOTATED.findall("".join(_ANNOTATIONS.findall(code))):
        declaration = rf"(?m)^((?:\.\w+ )?\.global)(?= [^;=]* {re.escape(name)}\b)"
        ptx = re.sub(declaration, rf"\1 {MANAGED}", ptx)
    return ptx


def check_fits_a_card(ptx: str, is_relocatable: bool) -> None:
    """Raises `RejectedSource`."""
    module, problems = outline_of(ptx), []
    shared = _sizes(ptx, "shared")
    for kernel in (name for name, each in module.functions.items() if each.is_kernel):
        nbytes = sum(shared.get(word, 0) for word in mentioned_by(module, kernel))
        if nbytes > _MOST_SHARED_BYTES:
            problems.append(
                f"The kernel {kernel} uses too much shared data: {nbytes} bytes, where a card "
                f"allows {_MOST_SHARED_BYTES}. Use smaller arrays, or dynamic shared memory."
            )
    if (nbytes := sum(_sizes(ptx, "const").values())) > _MOST_CONSTANT_BYTES:
        problems.append(
            f"The file uses too much constant data: {nbytes} bytes, where a card allows "
            f"{_MOST_CONSTANT_BYTES}. Make some of it __device__ instead."
        )
    if not is_relocatable:
        problems += [f"Unresolved extern function '{name}'" for name in _undefined([ptx])]
    if problems:
        raise RejectedSource("".join(f"error: {problem}\n\n" for problem in problems))


def unresolved(modules: Sequence[str]) -> Outcome | None:
    """The failure to link relocatable code, if it fails."""
    lines = [f"error: No file defines the device's function '{x}'.\n" for x in _undefined(modules)]
    return Outcome(False, "".join(lines)) if lines else None


def _sizes(ptx: str, space: str) -> dict[str, int]:
    statements = re.findall(_DECLARATION.format(space), ptx)
    return {each.name: each.nbytes for text in statements for each in read_variables(text)}


def _undefined(modules: Sequence[str]) -> list[str]:
    functions = [each for ptx in modules for each in outline_of(ptx).functions.values()]
    names = {each.name for each in functions} - {x.name for x in functions if x.text is not None}
    return sorted(x for x in names if not (_SUPPLIED.fullmatch(x) or instruction_for(x)))
