"""The maths functions that the host's C library computes, a lane at a time and in double."""

from __future__ import annotations

import re
import sys

from gpuwidget.assembly.maths import PARAMETERS
from gpuwidget.assembly.syntax import Instruction
from gpuwidget.ptx.instructions.table import FLOATS, lowers
from gpuwidget.ptx.lowering.context import Context
from gpuwidget.ptx.native.ir import LANES, Value


@lowers("libm", f"{' '.join(PARAMETERS)} {FLOATS}", 2, 3)
def _call_library(instruction: Instruction, context: Context) -> None:
    code, (name, type_name) = context.code, instruction.modifiers
    sources = [
        context.read(source, "s32" if kind is int else type_name)
        for source, kind in zip(instruction.sources, PARAMETERS[name], strict=True)
    ]
    element = next(source.element for source in sources if source.is_float)

    def compute(*numbers: Value) -> Value:
        if (name, element) == ("nextafter", "float"):
            return code.call("nextafterf", element, *numbers)
        wide = (each.cast("fpext", "double") if each.is_float else each for each in numbers)
        return code.call(_symbol(name), "double", *wide).cast("fptrunc", element)

    if not any(source.lanes for source in sources):
        context.write(instruction.operands[0], compute(*sources))
        return
    rows = [code.stash(source.spread()) for source in sources]
    results = code.stash(code.constant(element, 0).spread())
    with code.each_lane(context.mask) as lane:
        numbers = (
            (row + lane * (source.bits // 8)).load(source.element)
            for row, source in zip(rows, sources, strict=True)
        )
        result = compute(*numbers)
        (results + lane * (result.bits // 8)).store(result)
    context.write(instruction.operands[0], results.load(element, LANES))


def _symbol(name: str) -> str:
    is_bessel = re.fullmatch("[jy][01n]", name)
    return f"_{name}" if is_bessel and sys.platform == "win32" else name
