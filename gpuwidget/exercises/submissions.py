"""Find a student's kernel in a module, in source text, or in a file that was handed in."""

from __future__ import annotations

import dataclasses
import itertools
import json
import os
import re
from pathlib import Path

from gpuwidget import drivers
from gpuwidget.compiler.hints import MARK_MEMBER, UNDEFINED
from gpuwidget.compiler.host_code import without_host_code
from gpuwidget.compiler.options import Options
from gpuwidget.compiler.outline import walk
from gpuwidget.compiler.own_code import OwnCode
from gpuwidget.compiler.sources import Source, read_source, text_source
from gpuwidget.cuda.device_name import current
from gpuwidget.errors import CompileError
from gpuwidget.kernels.kernel import Kernel
from gpuwidget.kernels.magic_line import BadLine, read_line
from gpuwidget.kernels.module import Module
from gpuwidget.kernels.program import Program

_MAGIC_LINE = re.compile(r"\s*%%cu(?:da)?\b(.*)")
# Others could make the compiler read or write the grader's files.
_SAFE_OPTION = re.compile(r"--?(?:std=[\w+]+|use_fast_math)")
_UNDEFINED = re.compile(UNDEFINED.format(r"\w+"))


class NoAnswer(Exception):
    """What was handed in does not hold the kernel."""


def find_kernel(answer: Module | str | os.PathLike[str], name: str) -> Kernel:
    if isinstance(answer, Module):
        module = answer
    elif "\n" not in (path := os.fspath(answer)) and path.lower().endswith(".py"):
        raise TypeError(
            f"{path} would have to be run, which check() does not do. Import its kernel and pass "
            "that, or use `gpuwidget grade`."
        )
    elif path.lower().endswith(".ipynb"):
        module = _compile_device_code(_last_attempt(Path(answer), name))
    else:
        module = _compile_device_code(read_source(answer))
    try:
        kernel = module[name]
    except KeyError as error:
        raise NoAnswer(*error.args) from None
    if not isinstance(kernel, Kernel):
        raise NoAnswer(f"`{name}` is a variable. Declare it as `__global__ void {name}(...)`.")
    return kernel


def _compile_device_code(source: Source) -> Module:
    """A student's file often has a main() and a CPU version beside the kernel."""
    architecture = drivers.get_driver().architecture(current.index)
    for attempt in itertools.chain([source], without_host_code(source, architecture)):
        try:
            return Module(Program(attempt, ()))
        except CompileError as error:
            message, lines = str(error), error.lines
    defined = {each.function for each in walk(OwnCode(source).declarations)}
    if hosts := [name for name in _UNDEFINED.findall(message) if name in defined]:
        message += (
            f"\n\nA kernel can call `{hosts[0]}` only if it is marked __device__, further up."
        )
    if "deleted function" in message:
        message += f"\n\n{MARK_MEMBER}"
    raise CompileError(message, lines)


def _last_attempt(path: Path, name: str) -> Source:
    """None of the notebook's Python is run."""
    for cell in reversed(_code_cells(path)):
        if not (magic := _MAGIC_LINE.match(cell)):
            continue
        # Blank lines stand for the magic's, so that line numbers are the editor's.
        text = "\n" * magic[0].count("\n") + cell[magic.end() :]
        try:
            source = text_source(text, read_line(magic[1]).for_compiler, path.absolute().parent)
        except (BadLine, CompileError) as error:
            if name in OwnCode(text_source(text)).kernel_names:
                raise NoAnswer(f"The cell's first line is wrong. {error}") from None
            continue
        macros, others = source.options.macros, source.options.others
        python = [macro for macro in macros if re.search(r"[{$]", macro)]
        options = Options(macros=macros, others=(*filter(_SAFE_OPTION.fullmatch, others),))
        source = dataclasses.replace(source, options=options)
        if name in OwnCode(source).kernel_names:
            if python:
                raise NoAnswer(f"{python[0]} needs Python, which is not run. Write its value.")
            return source
    raise NoAnswer(f"{path.name} has no %%cuda cell that defines the kernel `{name}`.")


def _code_cells(path: Path) -> list[str]:
    try:
        cells = json.loads(path.read_bytes())["cells"]
        return ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise NoAnswer(
            f"{path.name} is not a whole notebook ({error}). Save it again from Jupyter."
        ) from None
